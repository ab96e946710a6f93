import pytest

from a2d2.domain.forge.pulls import Check, own_failures, verdict


def checks(*results):
    return [Check(name=name, result=result) for name, result in results]


@pytest.mark.parametrize(
    ("other", "expected"), [("success", "pending"), ("inconclusive", "pending"), ("failure", "failure")]
)
def test_an_inconclusive_check_is_neither_green_nor_red(other, expected):
    assert verdict(checks(("build", "inconclusive"), ("lint", other))) == expected


@pytest.mark.parametrize(
    ("on_base", "is_own"),
    [
        ([("CI / test (3.12) (push)", "failure")], False),
        ([("CI / test (3.11) (push)", "failure")], True),
        ([("CI / test (3.12) (push)", "inconclusive")], True),
        ([("CI / test (3.12) (push)", "failure"), ("CI / test (3.12) (push)", "success")], True),
        ([], True),
    ],
)
def test_a_failure_is_the_pull_requests_own_unless_the_same_job_fails_on_the_base(on_base, is_own):
    failed, cancelled = checks(("CI / test (3.12) (pull_request)", "failure"), ("lint", "inconclusive"))

    assert own_failures([failed, cancelled], checks(*on_base)) == [failed] * is_own
