"""What a conversation is made of, in a form that no provider and no library owns.

A transcript only grows. Each call of a reply is followed by exactly one result before any other entry.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from a2d2.domain.value import Value

CHARACTERS_PER_TOKEN = 4


class Message(Value):
    """Text for the model, sent in the user's role."""

    kind: Literal["message"] = "message"
    id: str
    """Unique in its conversation, so that a message offered twice is told once."""
    text: str
    by: str | None = None
    """The person who wrote it, or None for the product."""


class Call(Value):
    id: str
    """Unique in its reply."""
    name: str
    arguments: str
    """As the model wrote them, which need not be JSON."""


class Usage(Value):
    input_tokens: int = 0
    """All of the prompt, cached tokens included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = None
    """None when the model has no price."""


class Reply(Value):
    kind: Literal["reply"] = "reply"
    route: str
    text: str = ""
    calls: tuple[Call, ...] = ()
    truncated: bool = False
    """It hit the output limit. Such a reply has no calls, because any of them may be half written."""
    usage: Usage = Usage()
    replay: JsonValue = None
    """What else its provider wants back unmodified, such as signed reasoning. Only the model adapter reads it."""

    @property
    def empty(self) -> bool:
        return not self.calls and not self.text.strip()

    @property
    def context_tokens(self) -> int:
        return self.usage.input_tokens + self.usage.output_tokens


class ToolSpec(Value):
    """A tool as the model is offered it."""

    name: str
    description: str
    parameters: dict[str, JsonValue]
    """A JSON schema."""


class Result(Value):
    kind: Literal["result"] = "result"
    call_id: str
    tool: str
    text: str
    refused: bool = False
    """The call had no effect: it was malformed, not allowed, or never run."""
    unlocked: tuple[ToolSpec, ...] = ()
    """The tools that a search found. With their specs, so that the offer holds while their server is down."""


Entry = Annotated[Message | Reply | Result, Field(discriminator="kind")]


def open_calls(entries: Sequence[Entry]) -> list[Call]:
    """Those of the last reply that have no result yet."""
    answered = set()
    for entry in reversed(entries):
        if not isinstance(entry, Result):
            return [call for call in entry.calls if call.id not in answered] if isinstance(entry, Reply) else []
        answered.add(entry.call_id)
    return []


def last_words(entries: Sequence[Entry]) -> str:
    said = (entry.text.strip() for entry in reversed(entries) if isinstance(entry, Reply))
    return next(filter(None, said), "")


Phase = Literal["bootstrap", "resident", "open"]
"""`open` is for a conversation that has all the built-in tools from the start."""

Promotion = Literal["tool-call", "assistant-message", "either"]


def is_promoted(entries: Sequence[Entry], on: Promotion) -> bool:
    return any(
        (on != "assistant-message" and entry.calls) or (on != "tool-call" and entry.text.strip())
        for entry in entries
        if isinstance(entry, Reply)
    )


def unlocked_tools(entries: Sequence[Entry]) -> list[ToolSpec]:
    """In the order found, and as first described, so that finding one again leaves the offer as it is."""
    found: dict[str, ToolSpec] = {}
    for entry in entries:
        for spec in entry.unlocked if isinstance(entry, Result) else ():
            found.setdefault(spec.name, spec)
    return list(found.values())
