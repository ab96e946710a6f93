"""Judging a check against the base's, and one recipe against another."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from a2d2.domain.environment.checks import (
    CheckResult,
    CheckVerdict,
    CommandResult,
    bounded_details,
    judge,
    new_failures,
)
from a2d2.domain.environment.proofs import Proof


def ran(*failures, passes=10, command="pytest", output=""):
    return CommandResult(command=command, passed=not failures, output=output, passes=passes, failures=failures)


def check(*commands):
    return CheckResult(commands=commands)


UNREPORTED = CommandResult(command="pytest", passed=False, output="Error")
LINT = CommandResult(command="lint", passed=True, output="")


@pytest.mark.parametrize(
    ("change", "base", "verdict"),
    [
        ([ran()], [ran("a")], CheckVerdict.PASSED),
        ([ran("a")], [ran()], CheckVerdict.NEW_FAILURES),
        ([ran("a")], [ran("a", "b")], CheckVerdict.KNOWN_FAILURES),
        ([ran("a", "c")], [ran("a", "b")], CheckVerdict.NEW_FAILURES),
        ([UNREPORTED], [ran("a")], CheckVerdict.NEW_FAILURES),
        ([UNREPORTED], [UNREPORTED], CheckVerdict.FAILS_ON_BASE),
        ([ran("import", passes=0)], [ran("import", passes=0)], CheckVerdict.FAILS_ON_BASE),
        ([ran("a", passes=9)], [ran("a")], CheckVerdict.FAILS_ON_BASE),
        ([ran("a", output="[INFO] shop-web ..... SKIPPED")], [ran("a")], CheckVerdict.FAILS_ON_BASE),
        ([ran("a", output="stopping after 1 failures")], [ran("a")], CheckVerdict.FAILS_ON_BASE),
        ([ran("a", command="pytest -q && mypy")], [ran("a", command="pytest -q && mypy")], CheckVerdict.FAILS_ON_BASE),
        ([ran("a", command="cd api && pytest")], [ran("a", command="cd api && pytest")], CheckVerdict.KNOWN_FAILURES),
        ([ran("a"), LINT.but(passed=False)], [ran("a"), LINT], CheckVerdict.NEW_FAILURES),
    ],
)
def test_a_known_failure_excuses_only_what_the_reports_show(change, base, verdict):
    assert judge(check(*change), check(*base)) == verdict


@given(*[st.sets(st.sampled_from("abcde"))] * 2)
def test_a_delivery_is_stopped_exactly_when_a_test_newly_fails(change, base):
    results = check(ran(*change)), check(ran(*base))

    assert new_failures(*results) == sorted(change - base)
    assert (judge(*results) == CheckVerdict.NEW_FAILURES) == bool(change - base)


def test_a_check_that_passes_shows_its_output_only_if_no_test_was_counted():
    counted, uncounted = check(ran(output="10 passed")), check(LINT.but(output="Nothing to do"))

    assert counted.report == counted.summary
    assert "Nothing to do" in uncounted.report.values["output"]


def test_the_model_gets_the_new_failures_first_however_many_tests_fail():
    details = bounded_details({f"test_{number:03}": f"Why {number}\n" + "x" * 9000 for number in range(900)})
    failed = ran(*details, output="." * 20_000 + "\n900 failed").but(details=details)

    told = check(LINT, failed).for_model(["test_899"])

    assert told.startswith("FAILED test_899\nFAILED test_000\n")
    assert told.index("Why 899") < told.index("Why 0")
    assert told.endswith("$ pytest\n…\n900 failed")
    assert len(told) < 20_000
    assert len(failed.model_dump_json()) < 400_000


def test_with_no_test_to_name_the_model_gets_both_ends_of_the_output():
    told = check(UNREPORTED.but(output="first error\n" + "x\n" * 20_000 + "exit 2")).for_model()

    assert told.startswith("$ pytest\nfirst error")
    assert told.endswith("exit 2")
    assert len(told) < 20_000


def test_a_recipe_that_passes_by_running_less_or_nothing_is_no_better():
    red = Proof(result=check(ran("a", passes=100)))
    silent = Proof(result=check(CommandResult(command="true", passed=True, output="", silent=True)))

    assert Proof(result=check(ran(passes=101))).beats(red)
    assert not Proof(result=check(ran(passes=5))).beats(red)
    assert not red.beats(red)
    assert red.beats(Proof(setup_failure="No compiler"))
    assert not Proof(result=check(UNREPORTED)).beats(Proof(setup_failure="No registry"))
    assert not silent.holds
