"""What the check on the base, on the tests alone and on the whole change say together."""

import pytest

from a2d2.domain.environment.evidence import Evidence, nothing_to_run, weigh
from a2d2.domain.environment.suite.changes import DroppedTests
from tests.domain.environment.test_checks import UNREPORTED, check, ran
from tests.domain.environment.test_suite import RUST, change

FIX = {"shop.py": "", "tests/test_shop.py": ""}
KILLED = UNREPORTED.but(interrupted=True)


def printed(*names):
    return UNREPORTED.but(details=dict.fromkeys(names, ""))


def answer(files, base, alone, whole):
    evidence = weigh(change({}, files), base=check(base), tests_alone=check(alone), whole=check(whole))
    assert (evidence.unknown is None) != (evidence.fails_without_change is None)
    return evidence.unknown or (evidence.fails_without_change and list(evidence.failing))


@pytest.mark.parametrize(
    ("base", "alone", "whole", "expected"),
    [
        (ran(), ran("new"), ran(), ["new"]),
        (ran(), UNREPORTED, ran(), []),  # the tests do not compile without the change
        (ran(), ran(), ran(), False),
        (ran("old"), ran("old", "new"), ran("old"), ["new"]),
        (ran("old"), ran("old"), ran("old"), False),
        (ran("old"), ran("moved"), ran("moved"), False),
        (*[ran("pytest > tests.test_shop")] * 3, "base_fails"),  # the file with the new tests never loads
        (*[ran("pytest > tests")] * 3, "base_fails"),
        (*[ran("pytest > tests.test_other > test_a")] * 3, False),
        (ran("old"), ran("old"), ran(), "base_fails"),
        (UNREPORTED, UNREPORTED, ran(), "base_fails"),
        (UNREPORTED, ran("new"), ran(), "base_fails"),
        (printed("old"), printed("old", "new"), ran(), ["new"]),
        (printed("old"), printed("old", "new"), printed("old"), "base_fails"),
        (ran(), KILLED, ran(), "interrupted"),
        (KILLED, ran("new"), ran(), "interrupted"),
        (ran(), ran(passes=10), ran(passes=11), "tests_not_run"),
    ],
)
def test_only_a_failure_that_the_change_mends_proves_it(base, alone, whole, expected):
    assert answer(FIX, base, alone, whole) == expected


def test_tests_that_cannot_run_without_the_change_are_never_said_to_pass_without_it():
    registered = {"CMakeLists.txt": "add_test(tests/total.c)", "tests/total.c": ""}

    assert answer(FIX | {"src/lib.rs": RUST}, ran(), ran(), ran()) == "inline_tests"
    assert answer(registered, ran(), ran(), ran()) == "tests_not_run"
    assert nothing_to_run(change({}, {"src/lib.rs": RUST})) == "inline_tests"
    assert nothing_to_run(change({"tests/test_a.py": ""}, {"shop.py": ""})) == "no_tests"


def test_the_evidence_stays_small_and_says_how_many_there_are():
    evidence = Evidence().with_dropped(DroppedTests(["x" * 1000] * 5000, []))

    assert evidence.deleted_count == 5000
    assert len(evidence.model_dump_json()) < 5000
