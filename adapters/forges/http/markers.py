"""The hidden first line by which a2d2 finds its own comments again."""

import re
from typing import NamedTuple

from a2d2.adapters.forges.http.splitting import split

MAX_BODY_CHARACTERS = 65_536
KEY = r"[A-Za-z0-9/_.-]{1,200}"
MARKER = re.compile(rf"<!-- a2d2:(?P<key>{KEY})(?: part (?P<part>\d{{1,6}}))? -->")


class Marker(NamedTuple):
    key: str
    part: int

    def __str__(self) -> str:
        return f"<!-- a2d2:{self.key} part {self.part} -->" if self.part > 1 else f"<!-- a2d2:{self.key} -->"


def marker_of(body: str) -> Marker | None:
    """Reads a comment's marker. Anyone can write one, so it proves nothing without the comment's author."""
    found = MARKER.match(body)
    return Marker(found["key"], int(found["part"] or 1)) if found else None


def key_of(body: str) -> str | None:
    return marker.key if (marker := marker_of(body)) else None


def unmarked(body: str) -> str:
    return body[found.end() :].lstrip("\n") if (found := MARKER.match(body)) else body


def marked(key: str, body: str) -> dict[Marker, str]:
    """The comments that carry a text, in order."""
    if not re.fullmatch(KEY, key):
        raise ValueError(f"{key!r} cannot be the key of a comment.")
    room = MAX_BODY_CHARACTERS - len(f"{Marker(key, 999_999)}\n\n")
    parts = {Marker(key, number): text for number, text in enumerate(split(re.sub(r"\r\n?", "\n", body), room), 1)}
    return {marker: f"{marker}\n\n{text}".rstrip() for marker, text in parts.items()}
