"""What a2d2 itself finds out about a change's tests: whether they fail without it, and which ones it drops."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import Literal, Self

from a2d2.domain.environment.checks import CheckResult, CommandResult
from a2d2.domain.environment.suite.changes import DroppedTests, SuiteChange
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.value import Value

MAX_NAMES = 20
MAX_NAME_CHARACTERS = 200
_WORD = re.compile(r"[\w-]+")

Unknown = Literal["no_check", "no_tests", "only_tests", "inline_tests", "tests_not_run", "base_fails", "interrupted"]


class Evidence(Value):
    """Each list holds the first MAX_NAMES, and its count says how many there are. The names are untrusted text."""

    fails_without_change: bool | None = None
    unknown: Unknown | None = None
    """Why `fails_without_change` is None."""
    test_files: tuple[str, ...] = ()
    test_file_count: int = 0
    failing: tuple[str, ...] = ()
    """The tests that fail without the change. There are none if the check names none, as when it does not compile."""
    failing_count: int = 0
    deleted_tests: tuple[str, ...] = ()
    deleted_count: int = 0
    skipped_tests: tuple[str, ...] = ()
    skipped_count: int = 0

    def with_dropped(self, dropped: DroppedTests) -> Self:
        return self.but(
            deleted_tests=_first(dropped.deleted),
            deleted_count=len(dropped.deleted),
            skipped_tests=_first(dropped.skipped),
            skipped_count=len(dropped.skipped),
        )


def summarise(change: SuiteChange, unknown: Unknown | None) -> Evidence:
    """What the commits alone show."""
    files = change.test_files
    return Evidence(unknown=unknown, test_files=_first(files), test_file_count=len(files)).with_dropped(change.dropped)


def nothing_to_run(change: SuiteChange) -> Unknown | None:
    """Why a run of the change's tests on the base would show nothing."""
    if not change.test_files:
        return "inline_tests" if change.has_inline_tests else "no_tests"
    return "only_tests" if change.is_only_tests else None


def weigh(change: SuiteChange, *, base: CheckResult, tests_alone: CheckResult, whole: CheckResult) -> Evidence:
    """Compares the check on the base, on the base with the change's test files, and on the whole change."""
    if tests_alone.interrupted or (base.interrupted and not tests_alone.passed):
        return summarise(change, "interrupted")
    runs = [_Runs(base.of(each.command), each, whole.of(each.command)) for each in tests_alone.commands]
    if proofs := [run for run in runs if run.proves_change]:
        failing = sorted({test for run in proofs for test in run.fixed_tests})
        found = summarise(change, None)
        return found.but(fails_without_change=True, failing=_first(failing), failing_count=len(failing))
    if any(run.is_unclear(change.test_files) for run in runs):
        return summarise(change, "base_fails")
    if change.has_inline_tests:
        return summarise(change, "inline_tests")
    if tests_alone.ran_no_test or tests_alone.passes < whole.passes or change.registers_tests:
        return summarise(change, "tests_not_run")
    return summarise(change, None).but(fails_without_change=False)


class _Runs:
    """One command's three results."""

    def __init__(self, base: CommandResult | None, tests_alone: CommandResult, whole: CommandResult | None) -> None:
        unknown = CommandResult(command=tests_alone.command, passed=False, output="")
        self.base, self.tests_alone, self.whole = base or unknown, tests_alone, whole or unknown

    @property
    def fixed_tests(self) -> frozenset[str]:
        return self.tests_alone.failing - self.base.failing - self.whole.failing

    @property
    def proves_change(self) -> bool:
        if self.tests_alone.passed:
            return False
        if self.base.passed and self.whole.passed:
            return True
        base_is_known = self.base.passed or self.base.explained or (self.whole.passed and bool(self.base.failing))
        return bool(self.fixed_tests) and base_is_known and (self.whole.passed or self.whole.explained)

    def is_unclear(self, test_files: Sequence[str]) -> bool:
        """Whether a failure may be one of the change's tests, or hide some, as when their file does not load."""
        alone, whole = self.tests_alone, self.whole
        if alone.passed:
            return False
        is_unchanged = alone.explained and whole.explained and alone.failures <= whole.failures
        return not is_unchanged or _may_be_about(alone.failures, test_files)


def _may_be_about(tests: Iterable[str], files: Sequence[str]) -> bool:
    """Whether a test's ID has the name of one of the files in it, or ends in the name of a folder above one."""
    names = {word for path in files for word in _WORD.findall(PurePosixPath(path).name)[:1]}
    folders = {word for path in files for word in _WORD.findall(path.rpartition("/")[0])}
    return any(names.intersection(words) or folders.intersection(words[-1:]) for words in map(_WORD.findall, tests))


def _first(names: Sequence[str]) -> tuple[str, ...]:
    printable = ("".join(each if each.isprintable() else "\ufffd" for each in name) for name in names[:MAX_NAMES])
    return tuple(clip(name, MAX_NAME_CHARACTERS) for name in printable)
