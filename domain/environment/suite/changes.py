"""What a change does to a project's tests."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from a2d2.domain.environment.suite.declarations import DeclaredTest, declared_tests
from a2d2.domain.environment.suite.languages import language_of
from a2d2.domain.environment.suite.paths import is_named_as_test, is_test_file

_BUILD_FILES = re.compile(
    r"(^|/)(CMakeLists\.txt|(GNUm|[Mm])akefile(\.am|\.in)?|meson\.build|BUILD(\.bazel)?|package\.json|Cargo\.toml)$"
)
_SHORTEST_TELLING_BODY = 12
"""Tests whose bodies are as short as `pass` are alike by chance."""


@dataclass(frozen=True)
class Version:
    """A file on one side of a change."""

    path: str
    text: str = ""

    @cached_property
    def tests(self) -> list[DeclaredTest]:
        language = language_of(self.path)
        may_have_some = is_test_file(self.path) or self.path.endswith(".rs")
        return declared_tests(self.text, language) if language and may_have_some else []

    @property
    def inline_tests(self) -> set[str]:
        language = language_of(self.path)
        if language is None or is_test_file(self.path):
            return set()
        examples = re.finditer(language.inline, self.text, re.MULTILINE)
        return {*(found[0] for found in examples), *(test.body for test in self.tests)}


class FileChange(NamedTuple):
    """The paths differ if the file was renamed."""

    old: Version | None
    new: Version | None


class DroppedTests(NamedTuple):
    """Existing tests that no longer run, each as `path: title`."""

    deleted: list[str]
    skipped: list[str]


class _Placed(NamedTuple):
    file: int
    """The number of its FileChange."""
    path: str
    test: DeclaredTest


# How a test is recognised after the change, surest first: in place, in another group, in another file, renamed.
_IDENTITIES: Sequence[Callable[[_Placed], Hashable]] = (
    lambda it: (it.file, it.test.title, it.test.body),
    lambda it: (it.test.name, it.test.body),
    lambda it: (it.file, it.test.title),
    lambda it: (it.file, it.test.name),
    lambda it: it.test.name,
    lambda it: it.test.body if len(it.test.body) >= _SHORTEST_TELLING_BODY else object(),
)


def is_read(path: str) -> bool:
    """Whether these rules want the content of this file."""
    return bool(language_of(path) or _BUILD_FILES.search(path))


@dataclass(frozen=True)
class SuiteChange:
    files: Sequence[FileChange]

    @property
    def test_files(self) -> list[str]:
        """Those that it adds or edits."""
        return sorted(new.path for _, new in self.files if new and is_test_file(new.path))

    @property
    def is_only_tests(self) -> bool:
        return all(is_test_file(version.path) for file in self.files for version in file if version)

    @property
    def has_inline_tests(self) -> bool:
        """Whether it adds or edits a test inside a source file, which cannot be run without that file's change."""
        return any(new.inline_tests - (old.inline_tests if old else set()) for old, new in self.files if new)

    @property
    def registers_tests(self) -> bool:
        """Whether a build file outside the tests newly names a test file, which may not run without that."""
        stems = {PurePosixPath(path).stem for path in self.test_files}
        return any(
            stems & (_words(new) - _words(old))
            for old, new in self.files
            if new and _BUILD_FILES.search(new.path) and not is_test_file(new.path)
        )

    @property
    def moved_files(self) -> list[str]:
        """The test files that are gone because they, or some of their tests, moved to another test file."""
        emptied = {old.file for old, new in self._successors if new and is_test_file(new.path)}
        return [
            old.path
            for number, (old, new) in enumerate(self.files)
            if old and is_test_file(old.path)
            if (new.path != old.path and is_test_file(new.path) if new else number in emptied)
        ]

    @property
    def dropped(self) -> DroppedTests:
        deleted = [_label(old) for old, new in self._successors if new is None]
        skipped = [_label(new) for old, new in self._successors if new and new.test.skips > old.test.skips]
        gone = (old for old, new in self.files if old and not (new and is_test_file(new.path)))
        unread = [old.path for old in gone if is_named_as_test(old.path) and is_test_file(old.path) and not old.tests]
        return DroppedTests(sorted([*deleted, *unread]), sorted(skipped))

    @cached_property
    def _successors(self) -> list[tuple[_Placed, _Placed | None]]:
        """Each test that the changed files had, with what has become of it."""
        before, after = _placed([file.old for file in self.files]), _placed([file.new for file in self.files])
        pairs: list[tuple[_Placed, _Placed | None]] = []
        for identity in _IDENTITIES:
            candidates, unmatched = defaultdict(list), []
            for new in reversed(after):
                candidates[identity(new)].append(new)
            for old in before:
                if alike := candidates.get(identity(old)):
                    pairs.append((old, alike.pop()))
                else:
                    unmatched.append(old)
            before, after = unmatched, [new for alike in candidates.values() for new in reversed(alike)]
        return [*pairs, *((old, None) for old in before)]


def _placed(versions: Sequence[Version | None]) -> list[_Placed]:
    return [_Placed(number, each.path, test) for number, each in enumerate(versions) if each for test in each.tests]


def _label(placed: _Placed) -> str:
    return f"{placed.path}: {placed.test.title}"


def _words(version: Version | None) -> set[str]:
    return {PurePosixPath(word).stem for word in re.findall(r"[\w.-]+", version.text)} if version else set()
