"""Commit messages: which ones say something, and how several become one."""

import re
from collections.abc import Sequence

STASH_MESSAGE = "Work that was set aside"
UNKEPT_MESSAGE = "Work in progress"
AUTOMATIC = re.compile(
    r"Merge (remote-tracking )?(branch|branches|commit|commits|tag|tags) '|Squashed commit of the following:|fixup! "
    rf"|({STASH_MESSAGE}|{UNKEPT_MESSAGE})\Z"
)
# Other keys are left where they are, since "fix: round totals" has the form of a trailer too.
TRAILER = re.compile(r"([\w-]+-by|Change-Id): \S.*", re.IGNORECASE)


def is_written(message: str) -> bool:
    """Whether somebody wrote the message, and not git or a2d2."""
    return bool(message) and not AUTOMATIC.match(message)


def combine(messages: Sequence[str], *, trailers: Sequence[str] = ()) -> str:
    """The first message, then the others as a list, then the trailers of them all. Nothing is said twice."""
    parts = [_split(message) for message in messages]
    first, *others = dict.fromkeys(text for text, _ in parts)
    lines = dict.fromkeys([*(line for _, own in parts for line in own), *trailers])
    return "\n\n".join(filter(None, [first, *(f"* {text}" for text in others), "\n".join(lines)]))


def storable(message: str) -> str:
    """The message without what git refuses, or UTF-8 cannot hold."""
    return message.replace("\0", "").encode(errors="replace").decode()


def _split(message: str) -> tuple[str, list[str]]:
    """A message's text, and its trailers."""
    text, _, last = message.strip().rpartition("\n\n")
    lines = last.split("\n")
    return (text.rstrip(), lines) if text and all(map(TRAILER.fullmatch, lines)) else (message.strip(), [])
