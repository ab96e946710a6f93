"""What `resume` takes for a budget, whose wait its words end, and who else goes on."""

import pytest

from a2d2.domain.failures import Failure
from a2d2.domain.task.assignment import Parent
from a2d2.domain.task.budgets import Totals
from a2d2.domain.task.commands import Pause, Resume
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.rules import resuming, retries
from a2d2.domain.task.rules.resuming import SharedResume
from a2d2.domain.task.rules.steering import apply_command
from a2d2.domain.task.state import Task, Wait
from a2d2.domain.text.lazy_text import lazy_text
from tests.domain.test_binding import ASKING, REVIEWING, RUNNING, note, told
from tests.domain.test_thread import comment
from tests.support.tasks import NOON

RESTING = RUNNING.but(wait=Wait(on="human", reason=lazy_text("reason.dismissed")))
SUBTASK = RUNNING.but(assignment=RUNNING.assignment.but(parent=Parent(number=9, account="shop-9", depth=0)))
SPENT = Failure(kind="budget", message="Spent.", limit="task_calls")
DAILY = Failure(kind="budget", message="Spent.", limit="daily", retry_after_seconds=60)
BROKEN = Failure(kind="problem", message="Broken.")
NEWS = SharedResume(account="shop-9", totals=Totals(budget_calls=50))


@pytest.mark.parametrize(
    ("text", "usd", "words"),
    [
        ("3 tests still fail", None, "3 tests still fail"),
        ("3\nstill fail", None, "3\nstill fail"),
        ("3", 3, ""),
        ("$2.5", 2.5, ""),
        ("$3 and mind the tests", 3, "and mind the tests"),
        ("$PATH is wrong", None, "$PATH is wrong"),
        ("inf", None, "inf"),
        ("0", None, "0"),
        *((text, 5, "") for text in ("5$", "$ 5", "5.", "`5`", "5 USD", "5 dollars", "5美元", "\uff045")),
        *((text, 1000, "") for text in ("1,000", "$1,000.00", "--budget-usd 1000")),
        *((text, 5, "go on") for text in ("$5, go on", "5$ go on", "$5\uff0cgo on", "**$5** go on")),
        *((text, None, text) for text in ("2,50", "$2,50", "$5k", "$5-10", "1e3", "3 $ signs", "5 dollars is wrong")),
        ("3个测试失败", None, "3个测试失败"),
        ("$" + "9" * 400, None, "$" + "9" * 400),
    ],
)
def test_a_number_is_a_budget_only_alone_or_with_a_dollar_sign(text, usd, words):
    command = Resume.from_comment(text)

    assert (command.budget_usd, command.text) == (usd, words)


def test_the_options_that_a_spent_budget_suggests_work_in_a_comment():
    command = Resume.from_comment("--budget-calls 4000 --budget-usd=40 Go on.")

    assert (command.totals, command.text) == (Totals(budget_usd=40, budget_calls=4000), "Go on.")
    assert Resume.from_comment("--budget-calls 0") == Resume(text="--budget-calls 0")


def test_resuming_a_task_that_was_not_stopped_says_that_its_subtasks_go_on():
    assert "share this budget go on" in note(apply_command(SUBTASK, Resume()))


@pytest.mark.parametrize("task", [RUNNING, retries.fail(RUNNING, SPENT, NOON)])
def test_a_change_of_budget_is_stated(task):
    task = apply_command(task, Resume(budget_usd=7.5, budget_calls=40))

    assert "is now $7.5 in all" in note(task)
    assert "is now 40 model calls" in note(task)
    assert task.receipts[-1].noteworthy


@pytest.mark.parametrize("waiting", [RESTING, ASKING, RUNNING.awaiting_events()])
@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("usd", [None, 5.0])
def test_words_after_resume_reach_the_model_and_end_its_wait(waiting, paused, usd):
    task = apply_command(apply_command(waiting, Pause()) if paused else waiting, Resume(text="Go.", budget_usd=usd))

    assert (next_step(task), told(task).endswith("Go.")) == (Step.TURN, True)


def test_a_resume_without_words_lifts_only_the_pause():
    assert next_step(apply_command(apply_command(RESTING, Pause()), Resume())) == Step.AWAIT_PERSON


def test_words_after_resume_are_kept_during_a_review_and_do_not_decide_it():
    task = apply_command(REVIEWING, Resume(text="Go."))

    assert (task.review, "Go." in told(task), "r1 is still open" in note(task)) == (REVIEWING.review, True, True)


def test_a_replay_of_0_1_0_goes_as_it_went():
    old = RESTING.but(rules_version=0)

    task = comment(old, "/a2d2 resume 3 tests still fail", intent=None)

    assert (task.choices.budget_usd, next_step(task)) == (3, Step.AWAIT_PERSON)
    assert comment(old, "/a2d2 resume 1,000", intent=None).choices.budget_usd is None
    assert comment(old, "/a2d2 stage `Build`", intent=None).deferred_commands[0].name == "`build`"
    assert apply_command(old, Pause(text="Wait.")).inbox == ()
    assert next_step(apply_command(apply_command(old, Pause()), Resume(text="Go."))) == Step.AWAIT_PERSON
    assert apply_command(SUBTASK.but(rules_version=0), Resume(budget_calls=9)).totals_to_share is None


@pytest.mark.parametrize(("failure", "stop"), [(SPENT, "task_calls"), (DAILY, "daily"), (BROKEN, None)])
def test_a_stop_says_which_budget_caused_it_and_a_shared_resume_lifts_only_such_a_one(failure, stop):
    stopped = retries.fail(SUBTASK, failure, NOON)

    task = resuming.on_shared_resume(stopped, NEWS)

    assert (stopped.budget_stop, task.budget_stop, task.choices.budget_calls) == (stop, None, 50)
    assert (next_step(task) == Step.TURN, task.totals_to_share) == (stop is not None, None)


def test_a_budget_stop_that_0_1_0_stored_is_known_for_one():
    stopped = retries.fail(RUNNING, Failure(kind="budget", message="a2d2 resume --budget-calls 40"), NOON)

    assert Task.model_validate_json(stopped.model_dump_json(exclude={"spent_limit"})).budget_stop == "task_calls"


def test_a_shared_resume_lifts_no_pause_and_misses_a_task_of_another_budget():
    stopped = retries.fail(SUBTASK, SPENT, NOON)

    assert resuming.on_shared_resume(apply_command(stopped, Pause()), NEWS).pause
    assert resuming.on_shared_resume(stopped, NEWS.but(account="other")) == stopped


def test_totals_that_change_while_the_others_are_told_are_shared_again():
    first = apply_command(SUBTASK, Resume(budget_calls=9))

    task = resuming.shared(apply_command(first, Resume(budget_usd=2.0)), first.totals_to_share)

    assert task.totals_to_share == Totals(budget_usd=2, budget_calls=9)
    assert resuming.shared(task, task.totals_to_share).totals_to_share is None
    assert apply_command(RUNNING, Resume(budget_calls=9)).totals_to_share is None
