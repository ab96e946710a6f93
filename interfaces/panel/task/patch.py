"""A patch from git as files and numbered lines."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from a2d2.domain.value import Value

LINES_LIMIT = 5_000
LINE_CHARACTERS = 2_000

FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
# A header with two names is ambiguous when they have spaces, but then git also says "rename to".
NAME = re.compile(r'^diff --git "?a/(.*?)"? "?b/\1"?$|^rename to "?(.*?)"?$', re.MULTILINE)
REMARKS = ("new file", "deleted file", "rename from", "old mode", "Binary files")


class PatchLine(Value):
    kind: Literal["added", "removed", "same", "note"]
    text: str
    old: int | None = None
    new: int | None = None


class FilePatch(Value):
    path: str
    remarks: tuple[str, ...]
    added: int
    removed: int
    lines: tuple[PatchLine, ...]
    left_out: int


def parse_patch(patch: str) -> Iterator[FilePatch]:
    """Parses a patch. Every file is named and counted, but only the first lines of a huge patch are kept."""
    room = LINES_LIMIT
    for part in FILE_START.split(patch)[1:]:
        head, hunk, rest = part.removesuffix("\n").partition("\n@@ ")
        body = f"@@ {rest}".split("\n") if hunk else []
        name = NAME.search(head)
        yield FilePatch(
            path=name[1] or name[2] if name else head.partition("\n")[0],
            remarks=tuple(line.removesuffix(" mode 100644") for line in head.split("\n") if line.startswith(REMARKS)),
            added=sum(line.startswith("+") for line in body),
            removed=sum(line.startswith("-") for line in body),
            lines=tuple(_numbered(body[:room])),
            left_out=len(body[room:]),
        )
        room = max(room - len(body), 0)


def _numbered(body: Sequence[str]) -> Iterator[PatchLine]:
    old = new = 0
    for line in body:
        sign, text = line[:1], line[1:LINE_CHARACTERS].removesuffix("\r") + " …" * (len(line) > LINE_CHARACTERS)
        if sign == "+":
            yield PatchLine(kind="added", text=text, new=new)
        elif sign == "-":
            yield PatchLine(kind="removed", text=text, old=old)
        elif sign == " ":
            yield PatchLine(kind="same", text=text, old=old, new=new)
        else:
            yield PatchLine(kind="note", text=line)
        old, new = old + (sign in ("-", " ")), new + (sign in ("+", " "))
        if hunk := HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
