"""While a pull request waits: the reminder, review bots, and the check on a base that has moved."""

from datetime import timedelta

import pytest

from a2d2.domain.environment.checks import CheckResult, CommandResult, failures_only_in
from a2d2.domain.failures import Failure
from a2d2.domain.forge.pulls import Feedback
from a2d2.domain.forge.review_bots import is_finding, is_named
from a2d2.domain.forge.watches import BranchTip, Cursor, PollResult, Subscription, Watch
from a2d2.domain.queue.slots import Slot
from a2d2.domain.task.followed_pulls import Fix, MergeResult, PrFeedback
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.rules import fixes, forge_sync, merge_checks, notifications, slots, turns
from a2d2.domain.task.rules.merge_checks import MergeChecked, SeenBase
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import state_of
from a2d2.domain.text.lazy_text import Stored, lazy_text
from tests.domain.test_forge_sync import REFRESHED, WAITING
from tests.support.tasks import NOON, PULL, SHOP

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
PAUSE = lazy_text("reason.paused", by="ada")
FINDING = PrFeedback(id="inline-1", kind="bot", due=NOON, text=lazy_text("model.bot_finding", text="Unused."))


def see(task, now=NOON, *, base="base", remind_after=3 * DAY, **changes):
    snapshot = forge_sync.ForgeSnapshot(
        title=task.title,
        issue_open=True,
        pull=PULL.but(**{"checks": "success"} | changes),
        base=SeenBase(tip=base, period=HOUR),
        remind_after=remind_after,
    )
    return notifications.queue_for_changes(task, forge_sync.apply_snapshot(task.but(sync_at=None), snapshot, now), now)


def reminders(task):
    return [each.due for each in task.outbox if each.kind == "unmerged"]


@pytest.mark.parametrize(
    ("change", "due"),
    [
        ({}, [NOON + 3 * DAY]),
        ({"checks": "none"}, [NOON + 3 * DAY]),
        ({"review": "changes_requested"}, [NOON + 3 * DAY]),
        ({"review": "approved"}, [NOON + 4 * DAY]),
        ({"head_sha": "later"}, [NOON + 4 * DAY]),
        ({"draft": True}, []),
        ({"checks": "pending"}, []),
        ({"checks": "failure"}, []),
        ({"state": "closed"}, []),
        ({"remind_after": None}, []),
    ],
)
def test_the_reminder_is_due_three_days_after_the_pull_request_last_became_ready(change, due):
    assert reminders(see(see(WAITING), NOON + DAY, **change)) == due


def test_a_pause_drops_the_reminder_and_the_days_count_again_from_the_resume():
    ready = see(WAITING)
    paused = notifications.queue_for_changes(ready, ready.with_pause(PAUSE), NOON)
    resumed = notifications.queue_for_changes(paused, paused.with_pause(None), NOON + DAY)

    assert (reminders(paused), reminders(resumed)) == ([], [NOON + 4 * DAY])


def test_no_push_and_no_new_run_of_the_workflow_brings_a_second_reminder():
    sent = notifications.notified(see(WAITING), notifications.Notified(ids=("unmerged/2",)))

    carried = Task.model_validate_json(sent.model_dump_json())

    assert reminders(see(see(carried, checks="pending"), NOON + DAY, head_sha="later")) == []


@pytest.mark.parametrize(
    ("login", "is_app", "name", "named"),
    [
        ("coderabbitai[bot]", True, "CodeRabbitAI", True),
        ("coderabbitai[bot]", True, "@coderabbitai[bot]", True),
        ("Copilot", True, "copilot-pull-request-reviewer[bot]", True),
        ("copilot-pull-request-reviewer[bot]", True, "Copilot", True),
        ("Linter", False, "linter", True),
        ("coderabbitai", False, "coderabbitai[bot]", False),
        ("dependabot[bot]", True, "coderabbitai[bot]", False),
    ],
)
def test_a_bot_is_known_by_any_of_its_logins_and_a_person_cannot_pass_for_an_app(login, is_app, name, named):
    assert is_named(login, [name], is_app=is_app) == named


@pytest.mark.parametrize(
    ("fields", "finding"),
    [
        ({"comment_id": 1}, True),
        ({"verdict": "changes_requested"}, True),
        ({}, False),
        ({"verdict": "approved"}, False),
        ({"verdict": "changes_requested", "body": ""}, False),
        ({"comment_id": 1, "is_reply": True}, False),
        ({"comment_id": 1, "outdated": True}, False),
        ({"comment_id": 1, "by_review_bot": False}, False),
    ],
)
def test_only_a_new_inline_comment_or_a_request_for_changes_is_a_finding(fields, finding):
    assert is_finding(Feedback(id="x-1", author="linter", body="Hm.", by_review_bot=True).but(**fields)) == finding


def test_a_bot_allows_no_round_past_the_limit():
    asked = fixes.ask_permission(fixes.collect_feedback(WAITING.but(fix=Fix(rounds=1)), [FINDING], NOON))

    assert state_of(fixes.collect_feedback(asked, [FINDING.but(id="inline-2")], NOON)) == "waiting-human"


@pytest.mark.parametrize(("kind", "state"), [("bot", "waiting-event"), ("review", "waiting-human")])
def test_declining_only_findings_is_answered_and_waits_for_no_person(kind, state):
    collected = fixes.collect_feedback(WAITING, [FINDING, FINDING.but(id="inline-2", kind=kind)], NOON)
    begun = fixes.begin(collected, REFRESHED)

    ended = turns.wait_for_events(fixes.with_answer(begun.but(inbox=()), Stored(stored="why")))

    assert begun.inbox[0].topic is None  # later conversations are told what has the topic `writer`
    assert (state_of(ended), [each.id for each in ended.outbox]) == (state, ["round/1"])


def result(base, outcome="passed"):
    return MergeResult(head="kept", base=base, outcome=outcome, text=lazy_text("merge_check.passed"))


def test_the_merge_is_checked_once_for_a_move_and_at_most_once_an_hour():
    moved = see(see(WAITING), base="second")
    checked = merge_checks.checked(moved, MergeChecked(result=result("second")), NOON)
    soon = see(checked, NOON + HOUR / 2, base="third")
    tasks = see(WAITING), moved, see(checked, NOON + DAY, base="second"), soon, see(soon, soon.sync_at, base="third")

    assert [next_step(task) == Step.CHECK_MERGE for task in tasks] == [False, True, False, False, True]
    assert (soon.sync_at, checked.inbox, checked.wait) == (NOON + HOUR, moved.inbox, moved.wait)
    followed = [forge_sync.subscriptions_of(task)[SHOP].base for task in (checked, soon)]
    assert followed == [BranchTip(branch="main", commit="second"), None]


def test_the_check_of_the_merge_waits_for_a_slot_and_for_a_resume():
    moved = see(WAITING, base="second")
    queued = slots.update_need(moved.but(slot=Slot.model_validate({"need": {"task": "shop-1"}, "granted": False})))

    assert (next_step(queued), queued.slot.need.wants_slot) == (Step.WAIT, True)
    assert not slots.update_need(queued.with_pause(PAUSE)).slot.need.wants_slot


def test_a_check_that_cannot_run_blocks_nothing_and_is_tried_after_the_hour():
    failed = merge_checks.failed(see(WAITING, base="second"), Failure(kind="unavailable", message="Down."), NOON)

    assert (state_of(failed), next_step(see(failed, base="second"))) == ("waiting-event", Step.FOLLOW_PULL)
    assert next_step(see(failed, NOON + HOUR, base="second")) == Step.CHECK_MERGE


def run(*failures, reported=True):
    command = CommandResult(command="test", passed=not failures, output="")
    return CheckResult(commands=(command.but(passes=5, failures=frozenset(failures)) if reported else command,))


def test_a_failure_of_the_merge_is_new_only_if_neither_side_has_it():
    assert failures_only_in(run("a", "b", "c"), [run("a"), run("b")]) == {"test c"}
    assert failures_only_in(run("a", "b"), [run("a"), run("b")]) == set()
    assert failures_only_in(run("a", reported=False), [run(), run()]) == {"test"}
    assert failures_only_in(run("a", reported=False), [run(), run("a", reported=False)]) == set()


def test_a_watch_reads_one_base_for_all_its_tasks_and_wakes_those_that_missed_its_move():
    def subscription(number, commit):
        base = commit and BranchTip(branch="main", commit=commit)
        return Subscription(workflow_id=str(number), numbers=(number,), base=base)

    watch = Watch(repository=SHOP)
    for each in subscription(1, "old"), subscription(2, "new"), subscription(3, None):
        watch = watch.subscribe(each)
    moved = watch.but(to_wake=()).on_poll_result(PollResult(cursor=Cursor(tips={"main": "new"})))

    assert [watch.poll_request.base_to_read(period) for period in range(4)] == ["main", None, None, "main"]
    assert moved.to_wake == ("1",)
    assert moved.subscribe(subscription(3, "old")).to_wake == ("1", "3")
