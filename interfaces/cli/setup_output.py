"""Reads a task's set-up output in whole lines."""

from typing import NamedTuple

from a2d2.domain.environment.setup_log import SetupLog

SETUP_NUMBER = 0
"""The conversation number of what precedes the first conversation: set-up output, and the job that repairs a recipe."""


class SetupOutput(NamedTuple):
    text: str
    start: int
    """Its position in all that the set-up has printed."""
    missed: int
    """How many characters before it were dropped from the journal unread."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def public(self) -> dict[str, object]:
        return {"conversation": SETUP_NUMBER, "kind": "setup", "text": self.text, "missed_characters": self.missed}


def unread_output(log: SetupLog, position: int, *, whole_lines: bool) -> SetupOutput | None:
    text, start = log.since(position), max(position, log.dropped)
    if whole_lines:  # the rest of a line, or of an escape sequence, may be yet to come
        text = text[: text.rfind("\n") + 1]
    return SetupOutput(text, start, start - position) if text else None
