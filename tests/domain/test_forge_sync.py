"""What a snapshot of the forge does to a task."""

from datetime import timedelta

import pytest

from a2d2.domain.failures import Failure
from a2d2.domain.forge.watches import PollResult, Watch
from a2d2.domain.task.commands import End
from a2d2.domain.task.followed_pulls import Fix, PrFeedback, Watched
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.requests import Delivery
from a2d2.domain.task.rules import completion, deliveries, fixes, forge_sync
from a2d2.domain.task.rules.forge_sync import HEAD_LAG, ForgeSnapshot
from a2d2.domain.task.rules.steering import apply_command
from a2d2.domain.task.state import Conversation, Wait
from a2d2.domain.task.states import state_of
from a2d2.domain.text.lazy_text import Stored, lazy_text
from tests.support.tasks import NEW_TASK, NOON, PULL, SHOP

WAITING = NEW_TASK.but(
    set_up=True,
    conversation=Conversation(idle=True),
    kept="kept",
    pushed="kept",
    watched=Watched(pull=PULL, summary=Stored(stored="body"), head_since=NOON, superseded="before"),
    wait=Wait(on="event", reason=lazy_text("reason.wait_pull", number=2)),
)
RED = PrFeedback(id="ci/kept", kind="ci", head="kept", due=NOON, text=lazy_text("model.ci_failed", logs="3 != 4"))
REFRESHED = fixes.Refreshed(kept="kept", base_commit="base", pushed="kept", tree="tree")


def see(task, now=NOON, issue_open=True, pr_feedback=(), **changes):
    snapshot = ForgeSnapshot(title=task.title, issue_open=issue_open, pull=PULL.but(**changes), pr_feedback=pr_feedback)
    return forge_sync.apply_snapshot(task, snapshot, now)


@pytest.mark.parametrize(
    ("change", "state"),
    [
        ({"checks": "success"}, "waiting-event"),
        ({"review": "approved"}, "waiting-event"),
        ({"checks": "failure"}, "waiting-event"),
        ({"review": "changes_requested"}, "waiting-event"),
        ({"state": "closed"}, "paused"),
    ],
)
def test_a_change_is_told_once_and_by_itself_wakes_no_model(change, state):
    task = see(WAITING, **change)

    assert (state_of(task), len(task.inbox)) == (state, 1)
    assert see(task, **change) == task


def test_the_head_before_a_push_is_believed_only_once_the_forge_has_had_time():
    early = see(WAITING, head_sha="before", checks="failure")

    assert (early.pull, early.inbox, early.sync_at > NOON) == (PULL, (), True)
    assert see(WAITING, NOON + HEAD_LAG, head_sha="before", checks="failure").pull.checks == "failure"


def test_a_closed_issue_pauses_once_and_not_when_the_merge_closed_it():
    closed = see(WAITING, issue_open=False)

    assert state_of(closed) == "paused"
    assert see(closed.but(pause=None), issue_open=False).pause is None
    assert see(WAITING, issue_open=False, state="merged").pause is None


def test_a_closed_issue_is_judged_only_after_a_push_whose_end_is_not_yet_known():
    pushing = NEW_TASK.but(pending_actions=(Delivery(title="Round", body=Stored(stored="body"), step="push"),))
    unsure = forge_sync.apply_snapshot(pushing, ForgeSnapshot(title="Totals", issue_open=False), NOON)
    overtaken = deliveries.pushed(unsure, None, NOON)

    assert (unsure.pause, overtaken.sync_at) == (None, NOON)
    assert state_of(see(overtaken, issue_open=False)) == "paused"
    assert state_of(see(deliveries.pushed(unsure, PULL, NOON), issue_open=False)) == "paused"


def test_a_merge_is_the_end_unless_something_is_open():
    merged = see(WAITING, state="merged")

    assert (next_step(merged), state_of(completion.conclude(merged, ()))) == (Step.CONCLUDE, "done")
    assert next_step(completion.conclude(merged, (lazy_text("acceptance.unmerged"),))) == Step.TURN
    assert completion.merged_commit(merged) == "kept"
    assert completion.merged_commit(see(WAITING, state="merged", head_sha="before")) == "before"


def test_a_failed_look_stops_nothing_and_is_made_again_when_the_forge_asks():
    task = forge_sync.read_failed(
        WAITING, Failure(kind="unavailable", message="Slow down.", retry_after_seconds=7), NOON
    )

    assert (state_of(task), task.sync_at) == ("waiting-event", NOON + timedelta(seconds=7))
    assert (task.forge_error, see(task).forge_error) == ("Slow down.", None)


def test_news_that_nobody_reads_does_not_pile_up():
    task = WAITING.tell(lazy_text("model.said_on_the_side", text="Soon."), wakes=False)

    for number in range(200):
        task = see(task, head_sha=f"head-{number}")

    assert [item.id for item in task.inbox] == ["input-1", *(f"input-{number}" for number in range(152, 202))]


def test_a_failure_that_was_run_again_before_the_model_heard_of_it_counts_when_it_fails_again():
    rerun = see(see(WAITING, checks="failure", pr_feedback=(RED,)), checks="pending")

    rerun = fixes.begin(rerun, REFRESHED)  # the clone was being refreshed for it meanwhile

    assert (rerun.fix.rounds, next_step(rerun)) == (0, Step.FOLLOW_PULL)
    told = fixes.begin(see(rerun, checks="failure", pr_feedback=(RED,)), REFRESHED)
    assert RED.text in (item.lazy_text for item in told.inbox)
    assert not see(see(told, checks="pending"), checks="failure", pr_feedback=(RED,)).fix.ready


def test_leave_for_one_more_round_is_no_longer_asked_once_nothing_is_wrong():
    asking = fixes.ask_permission(see(WAITING.but(fix=Fix(rounds=1)), checks="failure", pr_feedback=(RED,)))

    mended = see(asking, checks="success")

    assert (state_of(asking), state_of(mended)) == ("waiting-human", "waiting-event")
    assert fixes.needs_permission(mended)


def test_feedback_after_a_round_that_changed_nothing_costs_no_turn_before_its_batch_is_due():
    stuck = fixes.end(WAITING.but(fix=Fix(tree="tree")), changed=False)
    later = NOON + timedelta(seconds=30)

    task = see(stuck, pr_feedback=(PrFeedback(id="review-1", kind="review", due=later, text=lazy_text("more")),))

    assert (next_step(task), next_step(see(task, later))) == (Step.FOLLOW_PULL, Step.FIX)


def test_a_delivery_that_conflicts_with_a_merged_branch_is_still_answered():
    delivery = Delivery(step="sync", title="More", body=Stored(stored="body"))
    task = completion.conclude(see(WAITING, state="merged"), (lazy_text("acceptance.unmerged"),))
    compared = deliveries.Compared(refreshed=REFRESHED.but(pushed=None, conflicts=True), changed=True)

    task = deliveries.compared(task.but(pending_actions=(delivery,)), compared, NOON)

    assert next_step(task) == next_step(see(task, state="merged")) == Step.FIX


@pytest.mark.parametrize(("by_member", "step"), [(False, Step.FIX), (True, Step.AWAIT_PERSON)])
def test_only_a_writers_feedback_allows_a_round_past_the_limit(by_member, step):
    review = RED.but(id="review-1", kind="review", head=None, by_member=by_member)

    assert next_step(see(fixes.ask_permission(WAITING), pr_feedback=(review,))) == step


def test_the_watch_reads_a_comment_that_came_after_the_last_sync_of_a_task():
    watch = Watch(repository=SHOP).subscribe(forge_sync.subscriptions_of(WAITING)[SHOP])
    watch = watch.on_poll_result(PollResult(cursor=watch.cursor, numbers={PULL.number}))
    assert watch.unread == ()

    over = apply_command(WAITING, End())

    assert watch.subscribe(forge_sync.subscriptions_of(over)[SHOP]).unread == (1, PULL.number)
