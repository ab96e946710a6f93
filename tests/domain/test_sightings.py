"""What a look at the forge does to a task."""

from datetime import timedelta

import pytest

from a2d2.domain.agenda import Step, next_step
from a2d2.domain.failures import Failure
from a2d2.domain.following import Watched
from a2d2.domain.phrases import Stored, phrase
from a2d2.domain.rules import completion, sightings
from a2d2.domain.rules.sightings import HEAD_LAG, Sighting
from a2d2.domain.states import state_of
from a2d2.domain.task import Wait
from tests.support.tasks import NEW_TASK, NOON, PULL

WAITING = NEW_TASK.but(
    set_up=True,
    kept="kept",
    pushed="kept",
    watched=Watched(pull=PULL, summary=Stored(stored="body"), head_since=NOON, superseded="before"),
    wait=Wait(on="event", reason=phrase("reason.wait_pull", number=2)),
)


def see(task, now=NOON, issue_open=True, **changes):
    return sightings.see(task, Sighting(title=task.title, issue_open=issue_open, pull=PULL.but(**changes)), now)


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

    assert (early.pull, early.inbox, early.look_at > NOON) == (PULL, (), True)
    assert see(WAITING, NOON + HEAD_LAG, head_sha="before", checks="failure").pull.checks == "failure"


def test_a_closed_issue_pauses_once_and_not_when_the_merge_closed_it():
    closed = see(WAITING, issue_open=False)

    assert state_of(closed) == "paused"
    assert see(closed.but(pause=None), issue_open=False).pause is None
    assert see(WAITING, issue_open=False, state="merged").pause is None


def test_a_merge_is_the_end_unless_something_is_open():
    merged = see(WAITING, state="merged")

    assert (next_step(merged), state_of(completion.conclude(merged, ()))) == (Step.CONCLUDE, "done")
    assert next_step(completion.conclude(merged, (phrase("acceptance.unmerged"),))) == Step.TURN
    assert completion.merged_commit(merged) == "kept"
    assert completion.merged_commit(see(WAITING, state="merged", head_sha="before")) == "before"


def test_a_failed_look_stops_nothing_and_is_made_again_when_the_forge_asks():
    task = sightings.unseen(WAITING, Failure(kind="unavailable", message="Slow down.", retry_after_seconds=7), NOON)

    assert (state_of(task), task.look_at) == ("waiting-event", NOON + timedelta(seconds=7))
    assert (task.forge_error, see(task).forge_error) == ("Slow down.", None)


def test_news_that_nobody_reads_does_not_pile_up():
    task = WAITING.tell(phrase("model.said_on_the_side", text="Soon."), wakes=False)

    for number in range(200):
        task = see(task, head_sha=f"head-{number}")

    assert [item.id for item in task.inbox] == ["input-1", *(f"input-{number}" for number in range(152, 202))]
