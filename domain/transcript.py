"""The entries of a conversation, in a form that is independent of any provider or library.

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
    """Unique in its conversation, so that a message that is added twice reaches the model once."""
    text: str
    by: str | None = None
    """The person who wrote it, or None for a2d2."""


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


class Fallback(Value):
    """A candidate that failed, so that the next was asked."""

    route: str
    cause: str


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
    fallbacks: tuple[Fallback, ...] = ()
    """The candidates that were asked first. Only people are shown these."""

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
    """The tools that a search found. Their specs are kept, so that they stay offered while their server is down."""


Entry = Annotated[Message | Reply | Result, Field(discriminator="kind")]


def open_calls(entries: Sequence[Entry]) -> list[Call]:
    """Returns the calls of the last reply that have no result yet."""
    answered = set()
    for entry in reversed(entries):
        if not isinstance(entry, Result):
            return [call for call in entry.calls if call.id not in answered] if isinstance(entry, Reply) else []
        answered.add(entry.call_id)
    return []


def answered_messages(entries: Sequence[Entry]) -> set[str]:
    """The IDs of the messages that a reply has followed."""
    end = next((place for place in reversed(range(len(entries))) if isinstance(entries[place], Reply)), 0)
    return {entry.id for entry in entries[:end] if isinstance(entry, Message)}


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
    """Returns the tools that searches found, in order and as first described, so a repeat changes nothing."""
    found: dict[str, ToolSpec] = {}
    for entry in entries:
        for spec in entry.unlocked if isinstance(entry, Result) else ():
            found.setdefault(spec.name, spec)
    return list(found.values())
