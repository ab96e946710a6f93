"""A request as a script sees it, the same on every protocol."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

BYTES_PER_TOKEN = 4


class Violation(Exception):
    """The request is one that a real provider answers with 400."""


class Call(NamedTuple):
    id: str
    name: str
    written: str

    @property
    def arguments(self) -> dict:
        return json.loads(self.written)


class Picture(NamedTuple):
    size: tuple[int, int]
    colour: tuple[int, ...]
    """Of its first pixel."""


class Message(NamedTuple):
    """Each tool result and each text of the user is one message, however the protocol groups them."""

    role: str
    text: str = ""
    calls: tuple[Call, ...] = ()
    call_id: str | None = None
    reasoning: str = ""
    images: tuple[Picture, ...] = ()

    @property
    def content(self) -> str:
        return "".join((self.reasoning, self.text, *(call.name + call.written for call in self.calls)))


@dataclass
class Request:
    api: str
    system: str = field(repr=False)
    tools: list[str]
    messages: list[Message] = field(repr=False)
    raw: bytes = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    """With names in lower case."""
    received_at: float
    """By `time.time()`."""

    @cached_property
    def body(self) -> dict:
        return json.loads(self.raw)

    @property
    def images(self) -> list[Picture]:
        return [image for message in self.messages for image in message.images]

    @property
    def last(self) -> str:
        return self.messages[-1].text

    @property
    def text(self) -> str:
        return "\n".join((self.system, *(message.content for message in self.messages)))


class Usage(NamedTuple):
    prompt: int
    """All of it, cached tokens included."""
    cached: int
    written: int
    """Put in the cache by this request."""
    output: int


def tokens(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


def text_of(content: str | list[dict] | None) -> str:
    """Every protocol takes either a string or a list of parts."""
    if not isinstance(content, list):
        return content or ""
    return "".join(part["text"] for part in content if "image" not in part["type"])
