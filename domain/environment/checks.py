"""What a check came to, and what that means for a delivery when the base may be failing too."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from itertools import accumulate

from a2d2.domain.text.lazy_text import LazyText, clip, code_block, lazy_text, listing
from a2d2.domain.value import Value

SHOWN_CHARACTERS = {"failed": 3000, "passed": 600}
MODEL_CHARACTERS = {"names": 4000, "details": 12_000, "tail": 3000, "output": 16_000}
DETAILS_KEPT = 1000
DETAILS_CHARACTERS = {"all": 300_000, "one": 4000}
STOPPED_EARLY = re.compile(
    r"stopping after \d+ failure|^\[INFO\] .* SKIPPED$|COMPILATION ERROR|Compilation failed", re.M
)
"""What pytest, Maven and Gradle print when some tests never ran."""


class CommandResult(Value):
    """One command of a check."""

    command: str
    passed: bool
    output: str
    silent: bool = False
    ran_no_test: bool = False
    passes: int | None = None
    """How many tests passed. None if the runner wrote no JUnit XML."""
    failures: frozenset[str] = frozenset()
    """The tests that the JUnit XML gives as failed."""
    details: dict[str, str] = {}
    """What each failing test said, from the JUnit XML or else from the output."""
    interrupted: bool = False
    """It was killed, ran out of time or could not start, so another run may end otherwise."""

    @property
    def failing(self) -> frozenset[str]:
        """Every failing test that is known by name. Unlike `failures`, it may be only some of them."""
        return self.failures.union(self.details)

    @property
    def explained(self) -> bool:
        """Whether a report names the tests that failed. With no pass beside them, the suite never got going."""
        return bool(self.failures and self.passes)


class CheckResult(Value):
    commands: tuple[CommandResult, ...]

    @property
    def failed(self) -> list[CommandResult]:
        return [each for each in self.commands if not each.passed]

    @property
    def passed(self) -> bool:
        return not self.failed

    @property
    def interrupted(self) -> bool:
        return any(each.interrupted for each in self.commands)

    @property
    def ran_no_test(self) -> bool:
        return all(each.ran_no_test for each in self.commands)

    @property
    def proves_recipe(self) -> bool:
        """Whether it passed by running tests. A command that prints and reports nothing shows no sign of any."""
        return self.passed and any(not each.ran_no_test and (each.passes or not each.silent) for each in self.commands)

    @property
    def passes(self) -> int:
        return sum(each.passes or 0 for each in self.commands)

    @property
    def failures(self) -> list[str]:
        return sorted(test for each in self.failed for test in each.failures)

    @property
    def report(self) -> LazyText:
        """The result, with the end of the output of the commands that failed, or of all if no test was counted."""
        if self.passed and self.passes:
            return self.summary
        shown = self.failed or self.commands
        room = SHOWN_CHARACTERS["failed" if self.failed else "passed"] // len(shown)
        ends = (f"$ {each.command}\n{_end(each.output, room)}" for each in shown)
        return lazy_text("check.report", summary=self.summary, output=code_block("\n\n".join(ends), "text"))

    @property
    def summary(self) -> LazyText:
        if self.failures:
            return lazy_text(
                "check.failed_tests", count=len(self.failures), passes=self.passes, tests=listing(self.failures)
            )
        if self.ran_no_test:
            return lazy_text("check.no_test")
        if not self.passed:
            return lazy_text("check.failed")
        return lazy_text("check.passed_tests", passes=self.passes) if self.passes else lazy_text("check.passed")

    def for_model(self, first: Sequence[str] = ()) -> str:
        """The failing tests' names, then what each said, then the output's end. Those in `first` lead."""
        details = {test: text for each in self.failed for test, text in each.details.items() if text}
        leading = set(first)
        names = sorted({test for each in self.failed for test in each.failing}, key=lambda it: (it not in leading, it))
        index = _fitting([f"FAILED {clip(test, 300)}" for test in names], MODEL_CHARACTERS["names"])
        if more := len(names) - len(index):
            index.append(f"… (+{more})")
        said = [f"--- {clip(test, 300)}\n{details[test]}" for test in names if test in details]
        outputs = (f"$ {clip(each.command, 300)}\n{_output_for_model(each, len(self.failed))}" for each in self.failed)
        return "\n\n".join(filter(None, ["\n".join(index), *_fitting(said, MODEL_CHARACTERS["details"]), *outputs]))

    def of(self, command: str) -> CommandResult | None:
        return next((each for each in self.commands if each.command == command), None)


class CheckVerdict(Enum):
    PASSED = auto()
    KNOWN_FAILURES = auto()
    """Only tests that fail on the base too have failed."""
    FAILS_ON_BASE = auto()
    """It fails on the base too, and no report shows whether for the same reason."""
    NEW_FAILURES = auto()


def judge(change: CheckResult, base: CheckResult) -> CheckVerdict:
    """The worst verdict on any of the commands."""
    verdicts = (_judge(each, base.of(each.command)) for each in change.failed)
    return max(verdicts, key=lambda verdict: verdict.value, default=CheckVerdict.PASSED)


def new_failures(change: CheckResult, base: CheckResult) -> list[str]:
    known = {each.command: each.failing for each in base.commands}
    return sorted(test for each in change.failed for test in each.failing - known.get(each.command, frozenset()))


def failures_only_in(result: CheckResult, others: Sequence[CheckResult]) -> set[str]:
    """Names what fails in none of the others: each test with its command, or a command that names no new test."""
    names: set[str] = set()
    for each in result.failed:
        earlier = [other.of(each.command) for other in others]
        if all(_judge(each, other) is CheckVerdict.NEW_FAILURES for other in earlier):
            tests = each.failing.difference(*(other.failing for other in earlier if other))
            names |= {f"{each.command} {test}" for test in tests} or (set() if each.explained else {each.command})
    return names


def bounded_details(details: Mapping[str, str]) -> dict[str, str]:
    """The more tests fail, the less is kept of each."""
    kept = list(details.items())[:DETAILS_KEPT]
    room = min(DETAILS_CHARACTERS["one"], DETAILS_CHARACTERS["all"] // max(len(kept), 1))
    return {test: clip(text, room, "\n…\n") for test, text in kept}


def _judge(change: CommandResult, base: CommandResult | None) -> CheckVerdict:
    if base is None or base.passed:
        return CheckVerdict.NEW_FAILURES
    if not base.explained:
        return CheckVerdict.FAILS_ON_BASE
    if not change.explained or change.failures - base.failures:
        return CheckVerdict.NEW_FAILURES
    return CheckVerdict.FAILS_ON_BASE if _may_hide_more(change, base) else CheckVerdict.KNOWN_FAILURES


def _may_hide_more(change: CommandResult, base: CommandResult) -> bool:
    """Whether the known failures may have kept other tests, or the rest of an `&&` chain, from running."""
    stopped_early = STOPPED_EARLY.search(change.output)
    chained = re.search(r"(?<![\w/-])(py|c|vi)?test(?![\w/-])[^&\n]*&&", change.command)
    return bool(stopped_early or chained) or (change.passes or 0) < (base.passes or 0)


def _output_for_model(result: CommandResult, shares: int) -> str:
    if any(result.details.values()):
        return _end(result.output, MODEL_CHARACTERS["tail"] // shares)
    return clip(result.output, MODEL_CHARACTERS["output"] // shares, "\n…\n")  # a compiler's first error matters most


def _fitting(texts: Sequence[str], room: int) -> list[str]:
    """As many of the first texts as fit."""
    return [text for text, used in zip(texts, accumulate(map(len, texts)), strict=True) if used <= room]


def _end(text: str, limit: int) -> str:
    text = text.rstrip()
    return text if len(text) <= limit else "…\n" + text[-limit:].split("\n", 1)[-1]
