"""Comments on an issue or its pull request, and the `/a2d2` commands in them."""

import re
from typing import Literal

from a2d2.domain.task.commands import COMMANDS, TEXT_LIMIT, Command, split_first_word
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.value import Value

# Four spaces would make it a code block, which like a quotation only shows a command.
COMMAND_LINE = re.compile(r"\ufeff?(?:[ \t]*\n)* {0,3}/a2d2(?=\s|\Z)[^\S\n]*(.*)", re.IGNORECASE | re.DOTALL)

# What a mail program adds to a reply. The quoted words may be anyone's, so they must not pass for the writer's.
MAIL_ATTRIBUTION = re.compile(r"\n(?:On .+\s(?:.*\s)?wrote|.*\d{4}.*\u5199\u9053) ?[:\uff1a]\s*\Z")
MAIL_SIGNATURE = re.compile(r"\n(?:Sent from my [\w ]{1,30}|\u53d1\u81ea\u6211\u7684[\w ]{1,30})\s*\Z")

LESSON_VERBS = ("remember", "keep", "drop")
VERBS = ("start", *LESSON_VERBS, *(verb for verb, kind in COMMANDS.items() if kind.in_comments))

Intent = Literal["plain", "for_others", "misplaced_command"]


class CommandLine(Value):
    verb: str
    text: str = ""

    @property
    def first_word(self) -> str:
        return split_first_word(self.text)[0]

    @property
    def is_about_lessons(self) -> bool:
        return self.verb in LESSON_VERBS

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
    member: bool = False
    text: Stored
    line: CommandLine | None = None
    review: str | None = None
    """The review whose own comment is the last before it."""
    question: str | None = None
    """The same, for a question."""
    intent: Intent | None = None
    """None in the histories of 0.1.0, which read no intent and bound no `say` to a question."""


class KeptFeedback(Value):
    """A review or inline comment that starts no fix round."""

    id: str
    text: Stored
    intent: Intent


def command_line(body: str) -> CommandLine | None:
    """Parses a comment's command, if it has one. Only the first line can be a command."""
    found = COMMAND_LINE.match(body.replace("\r\n", "\n"))
    if found is None:
        return None
    verb, text = split_first_word(_without_mail_footer(found[1]))
    return CommandLine(verb=verb[:50], text=clip(text.strip(), TEXT_LIMIT))


def _without_mail_footer(text: str) -> str:
    """Drops the quoted mail that ends a reply, and a phone's signature. Any other quotation is the writer's choice."""
    lines = text.split("\n")
    while lines and lines[-1].strip()[:1] in ("", ">"):
        lines.pop()
    own = "\n".join(lines)
    if own != text.rstrip() and (attribution := MAIL_ATTRIBUTION.search(own, max(len(own) - 500, 0))):
        text = own[: attribution.start()]
    return MAIL_SIGNATURE.sub("", text)
