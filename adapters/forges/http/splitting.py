"""Splits long Markdown into several texts, each of which renders alone as it did in the whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

FENCE = re.compile(r"(?P<margin>(?:[ >]|[-*+] |\d+[.)] ){0,40})(?P<bar>`{3,40}(?!.*`)|~{3,40})(?P<language>\S{0,40})")
FOLD = re.compile(r"\\.|(`+).*?\1|(?P<tag></?details\b[^<>]{0,40}>)|(?P<summary><summary>.{0,200}?</summary>)")
MAX_FOLDS = 8
"""Deeper folds are not reopened, so that there is always room for text."""


class Open(NamedTuple):
    """The code fence and the folds that are open at a place in the text."""

    folds: tuple[str, ...] = ()
    fence: re.Match[str] | None = None

    def after(self, line: str) -> "Open":
        if self.fence:
            bar, indent = self.fence["bar"], len(self.fence["margin"]) + 3
            return Open(self.folds) if re.fullmatch(rf"[ >]{{0,{indent}}}{bar}{bar[0]}*\s*", line) else self
        if fence := FENCE.match(line):
            return Open(self.folds, fence)
        folds = self.folds
        for found in FOLD.finditer(line):
            if found["tag"]:
                folds = folds[:-1] if found["tag"].startswith("</") else (*folds, found["tag"])
            elif found["summary"] and folds and "<summary>" not in folds[-1]:
                folds = (*folds[:-1], folds[-1] + found["summary"])
        return Open(folds)

    def opening(self) -> str:
        return "".join(f"{fold}\n\n" for fold in self.folds[:MAX_FOLDS]) + (f"{self.fence[0]}\n" if self.fence else "")

    def closing(self) -> str:
        fence = re.sub(r"[^>]", " ", self.fence["margin"]) + self.fence["bar"] + "\n" if self.fence else ""
        return fence + "\n</details>\n" * len(self.folds[:MAX_FOLDS])


def split(text: str, limit_characters: int) -> list[str]:
    """Cuts between lines, and within only those that are very long."""
    if len(text) <= limit_characters:
        return [text]
    parts, part, before = [], "", Open()
    for line in re.findall(r".*\n|.+", text):
        after = before.after(line)
        for piece in _pieces(line, limit_characters // 2):
            if len(part) + len(piece) + len("\n" + max(before.closing(), after.closing(), key=len)) > limit_characters:
                parts.append(part.removesuffix("\n") + "\n" + before.closing())
                part = before.opening()
            part, before = part + piece, after
    return [*parts, part]


def _pieces(line: str, limit_characters: int) -> Iterator[str]:
    while len(line) > limit_characters:
        cut = line.rfind(" ", 0, limit_characters) + 1 or limit_characters
        yield line[:cut]
        line = line[cut:]
    yield line
