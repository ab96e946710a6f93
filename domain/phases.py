"""How far a conversation has come with its tools. It is read off the transcript, so no restart can change it."""

from collections.abc import Sequence
from typing import Literal

from a2d2.domain.transcript import Entry, Reply, Result, ToolSpec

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
