"""Finds the tests that a file declares. Indentation tells where each ends, so one reader serves every language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from a2d2.domain.environment.suite.languages import Language

MAX_DECLARATION_CHARACTERS = 3000
MAX_ANNOTATION_LINES = 500
MAX_DEPTH = 20
_ANNOTATION = ("@", "#[")
_CONTINUATION = (")", "]", "{")
_END = re.compile(r"\}|end\b")


@dataclass(frozen=True)
class DeclaredTest:
    name: str
    groups: tuple[str, ...]
    """The classes or `describe`s around it, outermost first."""
    body: str
    """Without comments and white space."""
    skips: int
    """How many marks skip it. One that is skipped on some systems may gain another mark."""

    @property
    def title(self) -> str:
        return " > ".join([*self.groups, self.name])


@dataclass(frozen=True)
class _Block:
    name: str
    is_test: bool
    head: str
    """Its annotations and first line."""
    body: str
    """Empty for a group."""
    lines: range


def declared_tests(text: str, language: Language) -> list[DeclaredTest]:
    @cache  # a group's head is searched for each of its tests
    def marks(pattern: str, code: str) -> int:
        return len(re.findall(pattern, re.sub(language.strings, '""', code), re.MULTILINE))

    code = _code(text, language)
    found = list(_with_groups(_blocks(code, language)))
    file_skips = marks(language.skip_file, code)
    focused = [any(marks(language.only, block.head) for block in (test, *groups)) for test, groups in found]
    has_focus = any(focused)
    return [
        DeclaredTest(
            name=test.name,
            groups=tuple(group.name for group in groups),
            body="".join(test.body.split()),
            skips=file_skips
            + sum(marks(language.skip, block.head) + marks(language.skip, block.body) for block in (test, *groups))
            + (has_focus and not is_focused),
        )
        for (test, groups), is_focused in zip(found, focused, strict=True)
    ]


def _code(text: str, language: Language) -> str:
    """The text without comments, and with each string on one line, so that nothing in them passes for a test."""
    pattern = re.compile(f"(?P<string>{language.strings})|{language.comments}", re.DOTALL | re.MULTILINE)
    flat = pattern.sub(lambda found: (found["string"] or "").replace("\n", " "), text.replace("\r\n", "\n"))
    return "\n".join(line.rstrip() for line in flat.split("\n") if line.strip())


def _blocks(code: str, language: Language) -> Iterator[_Block]:
    """Tests and groups in order, without those that are declared inside a test."""
    test, group, is_test = re.compile(language.test), re.compile(language.group), re.compile(language.is_test, re.S)
    lines, offset, test_end = code.split("\n"), 0, 0
    for number, line in enumerate(lines):
        start, offset = offset + _indent(line), offset + len(line) + 1
        limit = start + MAX_DECLARATION_CHARACTERS
        if number < test_end or not (found := test.match(code, start, limit) or group.match(code, start, limit)):
            continue
        last = number + found[0].count("\n")
        head = "\n".join(lines[_first_annotation(lines, number) : last + 1])
        if found.re is test and not is_test.match(head):
            continue
        end = _end(lines, last, _indent(line))
        # Google Test skips a test by a prefix to its name.
        name = found["name"].strip("\"'`").replace("DISABLED_", "")
        body = "\n".join(lines[last + 1 : end]) if found.re is test else ""
        yield _Block(name, found.re is test, head, body, range(number, end))
        test_end = end if found.re is test else test_end


def _with_groups(blocks: Iterator[_Block]) -> Iterator[tuple[_Block, list[_Block]]]:
    groups: list[_Block] = []
    for block in blocks:
        groups = [group for group in groups if block.lines.start in group.lines][:MAX_DEPTH]
        if block.is_test:
            yield block, groups
        else:
            groups = [*groups, block]


def _first_annotation(lines: list[str], declaration: int) -> int:
    first, indent = declaration, _indent(lines[declaration])
    for number in reversed(range(max(declaration - MAX_ANNOTATION_LINES, 0), declaration)):
        line = lines[number]
        if _indent(line) == indent and line.startswith(_ANNOTATION, indent) and not line.endswith(("{", "}")):
            first = number
        elif not _is_inside(line, indent):
            break
    return first


def _end(lines: list[str], declaration: int, indent: int) -> int:
    for number in range(declaration + 1, len(lines)):
        if not _is_inside(lines[number], indent):
            return number + bool(_END.match(lines[number], indent))
    return len(lines)


def _is_inside(line: str, indent: int) -> bool:
    return _indent(line) > indent or line.startswith(_CONTINUATION, indent)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
