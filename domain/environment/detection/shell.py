"""Reads the simple commands out of a shell script, as CI files and task runners hold them."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from a2d2.domain.environment.detection.files import join

UNKNOWN = "$UNKNOWN"
"""Stands for a value that only the CI service or the task runner knows."""

_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", re.DOTALL)
_OPENING = ("if", "for", "while", "case")
_CLOSING = ("fi", "done", "esac")
_MAX_LINE = 5000


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    folder: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    title: str = ""
    """The name of the CI step that runs it."""

    @property
    def text(self) -> str:
        """The words, unquoted, to match patterns against."""
        return " ".join(self.words)

    def with_words(self, *words: str) -> Self:
        return replace(self, words=words)


def is_literal(word: str) -> bool:
    """Whether a word means the same here as where it was found: no variable, substitution or wildcard."""
    return not re.search(r"[$`*\x00]", word)


def split(line: str) -> list[str]:
    """The words and operators of one line; none if its quotes do not close."""
    lexer = shlex.shlex(line if len(line) <= _MAX_LINE else "", posix=True, punctuation_chars="&|;")
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return []


def commands(script: str, folder: str = "", env: Mapping[str, str] | None = None, title: str = "") -> list[Command]:
    """The commands that the script always runs, each with the folder and variables in force."""
    found = []
    exported = dict(env or {})
    for words in _unconditional(script):
        exporting = words[0] == "export"
        if exporting or words[0] in ("env", "cross-env"):
            words.pop(0)
        assigned = {}
        while words and (match := _ASSIGNMENT.fullmatch(words[0])):
            assigned[match[1]] = match[2]
            words.pop(0)
        if exporting:
            exported = exported | assigned
        elif len(words) == 2 and words[0] == "cd":
            folder = join(folder, words[1])
        elif words:
            found.append(Command(tuple(words), folder, exported | assigned, title))
    return found


def _unconditional(script: str) -> Iterator[list[str]]:
    nesting = 0
    for line in script.replace("\\\n", " ").splitlines():
        words: list[str] = []
        for word in [*split(line), ";"]:
            if word.strip("&|;") or not word:
                words.append(word)
            elif words:
                nesting += words[0] in _OPENING
                if not nesting and (plain := _before_redirection(words)):
                    yield plain
                nesting = max(nesting - (words[0] in _CLOSING), 0)
                words = []


def _before_redirection(words: list[str]) -> list[str]:
    return words[: next((index for index, word in enumerate(words) if re.match(r"\d?[<>]", word)), None)]
