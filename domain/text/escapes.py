"""Removes terminal escape sequences. Every command imports this module, so it imports nothing slow."""

import re

_ESCAPES = r"""
      (?:\x1b\[|\x9b) [0-?]* [ -/]* [@-~]                                         # colour, cursor movement
    | (?:\x1b[]PX^_]|[\x90\x98\x9d-\x9f]) [^\x07\x1b\x90-\x9f]* (?:\x07|\x1b\\|\x9c)  # title, link, clipboard
    | \x1b [ -/]* [0-~]                                                           # reset, character set
"""
# All controls but tab and newline, and the characters that reorder what follows them.
_CHARACTERS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
ESCAPES = re.compile(_ESCAPES, re.VERBOSE)
CONTROL_CHARACTER = re.compile(_CHARACTERS)
CONTROLS = re.compile(f"{_ESCAPES}|{_CHARACTERS}", re.VERBOSE)


def without_escapes(text: str) -> str:
    """Keeps carriage returns and other single control characters, which may be a file's real content."""
    return ESCAPES.sub("", text)


def plain(text: str) -> str:
    """Removes control characters and escape sequences from the text."""
    return CONTROLS.sub("", text)
