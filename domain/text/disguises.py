"""Removes what disguises a text: invisible characters, and a maintainer's tags. It needs no Markdown parser."""

import re

INVISIBLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    r"\U000e0000-\U000e0fff]+"
)
_JOINERS = ("\u200c", "\u200d", "\ufe0f", "\ufe0f\u200d")


def strip_invisible(text: str) -> str:
    return INVISIBLE.sub(_joiner, text)


def without_maintainer_tags(text: str) -> str:
    """The text with nothing that could pass for the tags of a maintainer's words. Any other text stays as it is."""
    escaped, count = re.subn(r"<(?=[\s/]*maintainer)", "&lt;", strip_invisible(text), flags=re.IGNORECASE)
    return escaped if count else text


def _joiner(run: re.Match[str]) -> str:
    """Keeps a single joiner where emoji and some scripts need one, after a character of their own."""
    before = run.string[max(run.start() - 1, 0) : run.start()]
    return run[0] if run[0] in _JOINERS and not before.isascii() else ""
