"""Comments on an issue or its pull request, and the `/a2d2` commands in them."""

import re
from typing import Literal

from a2d2.domain.task.commands import COMMANDS, TEXT_LIMIT, Command, split_first_word
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.value import Value

# Four spaces would make it a code block, which like a quotation only shows a command.
COMMAND_LINE = re.compile(r"\ufeff?(?:[ \t]*\n)* {0,3}/a2d2(?=\s|\Z)[^\S\n]*(\S*)(.*)", re.IGNORECASE | re.DOTALL)

VERBS = ("start", *(verb for verb, kind in COMMANDS.items() if kind.in_comments))

Intent = Literal["plain", "for_others", "misplaced_command"]


class CommandLine(Value):
    verb: str
    text: str = ""

    @property
    def first_word(self) -> str:
        """The text's first word, in lower case and without the punctuation around it."""
        return split_first_word(self.text)[0].strip("`*\"'.,:;!")

    def command(self) -> Command | None:
        """Returns the task command that the line gives. None for `start`, which no task takes, and for a bad line."""
        kind = COMMANDS.get(self.verb)
        return kind.from_comment(self.text) if kind and kind.in_comments else None


class NewComment(Value):
    """A new comment by a person whose comments the task accepts."""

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
    intent: Intent | None = None
    """None in the histories of 0.1.0, which read no intent and bound no `say` to a question."""


class KeptFeedback(Value):
    """A writer's review or inline comment that starts no fix round."""

    id: str
    text: Stored
    intent: Intent


def command_line(body: str) -> CommandLine | None:
    """Parses a comment's command, if it has one. Only the first line can be a command."""
    found = COMMAND_LINE.match(body.replace("\r\n", "\n"))
    if found is None:
        return None
    return CommandLine(verb=found[1].lower().rstrip(".,:;!")[:50], text=clip(found[2].strip(), TEXT_LIMIT))
