"""What people write on an issue or its pull request, and the commands among it."""

import math
import re
from contextlib import suppress

from a2d2.domain.task.commands import (
    TEXT_LIMIT,
    Approve,
    Command,
    Dismiss,
    End,
    Pause,
    Reject,
    Resume,
    Rotate,
    Say,
    SwitchStage,
)
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.value import Value

# Four spaces would make it a code block, which like a quotation only shows a command.
COMMAND_LINE = re.compile(r"\ufeff?(?:[ \t]*\n)* {0,3}/a2d2(?=\s|\Z)[^\S\n]*(\S*)(.*)", re.IGNORECASE | re.DOTALL)


class CommandLine(Value):
    verb: str
    text: str = ""

    @property
    def words(self) -> tuple[str, str]:
        """The first word in lower case, and the rest."""
        first, rest = (*self.text.split(maxsplit=1), "", "")[:2]
        return first.lower()[:200], rest

    def command(self) -> Command | None:
        """None for `start`, which no task takes, and for what is no command."""
        first, rest = self.words
        match self.verb:
            case "stage" if first:
                return SwitchStage(name=first, text=rest)
            case "resume" if usd := _dollars(first):
                return Resume(budget_usd=usd, text=rest)
        plain = (Approve, Reject, Dismiss, Say, Pause, Resume, End, Rotate)
        kinds = {kind.model_fields["command"].default: kind for kind in plain}
        return kinds[self.verb](text=self.text) if self.verb in kinds else None


class NewComment(Value):
    """A new comment by a person whom the task hears."""

    id: int
    thread: int
    by: str
    writer: bool
    text: Stored
    line: CommandLine | None = None
    review: str | None = None
    """The review whose own comment is the last before it."""
    question: str | None = None
    """The same, for a question."""


def command_line(body: str) -> CommandLine | None:
    """Only the first line can be a command."""
    found = COMMAND_LINE.match(body.replace("\r\n", "\n"))
    if found is None:
        return None
    return CommandLine(verb=found[1].lower().rstrip(".,:;!")[:50], text=clip(found[2].strip(), TEXT_LIMIT))


def _dollars(word: str) -> float | None:
    with suppress(ValueError):
        if 0 < (usd := float(word.removeprefix("$"))) < math.inf:
            return usd
    return None
