"""Lessons: the lines of a project's `.a2d2/lessons.md`, and those that the model proposes for it.

People edit the file, so any line is valid in it. a2d2 only appends, and ends each line of its own with the source.
"""

import re
import unicodedata
from datetime import date
from hashlib import sha256
from itertools import accumulate
from typing import Literal

from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.text.disguises import strip_invisible
from a2d2.domain.text.escapes import without_escapes
from a2d2.domain.value import Value

LESSON_CHARACTERS = 500
FILE_CHARACTERS = 12_000
"""About 3,000 tokens, which every conversation pays for."""

LIST_MARK = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s+")
WITH_SOURCE = re.compile(r"(?P<text>.*) \(source: (?P<source>[^()]*)\)")
SOURCE_MARK = re.compile(r"\(\W*source\W*:", re.IGNORECASE)
PROPOSED = re.compile(r"^(?:[-*] )?[*_]{0,2}Proposed lesson[*_]{0,2}:[*_]{0,2} +(\S.*)", re.IGNORECASE | re.MULTILINE)

ProposalState = Literal["open", "kept", "dropped"]


class Lesson(Value):
    text: str
    source: str | None = None
    """None for a line that a person wrote into the file."""


class Proposal(Value):
    """A lesson that no task is given until a writer keeps it. Its text never changes."""

    id: str
    text: str
    issue: IssueRef
    thread: int
    """The issue or pull request on which it is posted."""
    state: ProposalState = "open"
    by: str | None = None
    """Who kept or dropped it."""


def proposal_of(text: str, issue: IssueRef, thread: int) -> Proposal:
    """Names a proposal after its text, so that an approval cannot apply to any other."""
    id = sha256(f"{issue.repository.key}\n{text}".encode()).hexdigest()[:8]
    return Proposal(id=id, text=text, issue=issue, thread=thread)


def proposed_in(reply: str) -> list[str]:
    return PROPOSED.findall(reply)


def without_proposals(reply: str) -> str:
    return PROPOSED.sub("", reply).strip()


def as_one_line(text: str) -> str:
    """The text with nothing in it that a person would not see."""
    spaced = " ".join(without_escapes(text).encode(errors="replace").decode().split())
    return " ".join(strip_invisible(spaced).split())


def imitates_source(text: str) -> bool:
    return SOURCE_MARK.search(unicodedata.normalize("NFKC", text)) is not None


def line_of(text: str, source: str, day: date) -> str:
    return f"- {text} (source: {re.sub('[()]', '', as_one_line(source))}, {day})"


def lessons_in(file: str) -> list[Lesson]:
    """Returns each line that is not blank, headings and prose too."""
    lines = (line.strip() for line in file.splitlines())
    return [_lesson(line[mark.end() :] if (mark := LIST_MARK.match(line)) else line) for line in lines if line]


def _lesson(line: str) -> Lesson:
    found = WITH_SOURCE.fullmatch(line)
    return Lesson(text=found["text"], source=found["source"]) if found else Lesson(text=line)


def holds(file: str, text: str) -> bool:
    return any(as_one_line(lesson.text).casefold() == text.casefold() for lesson in lessons_in(file))


def lines_missing_from(file: str, other: str) -> list[str]:
    present = {line.strip() for line in file.splitlines()}
    return [line for line in other.splitlines() if line.strip() and line.strip() not in present]


def appended(content: bytes, lines: list[str]) -> bytes:
    """Adds lines with the file's own line ending. Every byte that it had stays."""
    if not lines:
        return content
    newline = "\r\n" if b"\r\n" in content else "\n"
    text = content.decode("utf-8-sig", errors="replace")
    last = "".join(text.splitlines()[-1:]).strip()
    ending = newline if text and not text.endswith("\n") else ""
    gap = newline if last and not LIST_MARK.match(last) else ""
    return content + (ending + gap + "".join(line + newline for line in lines)).encode()


def within_limit(file: str) -> tuple[str, int]:
    """Returns the first lines that fit whole, and how many that are not blank come after them."""
    lines = file.splitlines(keepends=True)
    fitting = sum(total <= FILE_CHARACTERS for total in accumulate(map(len, lines)))
    return "".join(lines[:fitting]), sum(bool(line.strip()) for line in lines[fitting:])
