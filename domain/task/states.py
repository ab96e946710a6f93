"""Derives a task's state, which is never stored: it is the first row of the table that applies.

So a task can be paused during a review and lose neither. The diagram in the docs is drawn from this table.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text


class State(StrEnum):
    RUNNING = "running"
    WAITING_HUMAN = "waiting-human"
    WAITING_EVENT = "waiting-event"
    ROTATE = "rotate"
    PAUSED = "paused"
    BLOCKED = "blocked"
    DONE = "done"
    ENDED = "ended"

    @property
    def over(self) -> bool:
        return self in (State.DONE, State.ENDED)

    @property
    def needs_person(self) -> bool:
        return self in (State.WAITING_HUMAN, State.BLOCKED, State.PAUSED)


class StateRule(NamedTuple):
    state: State
    when: str
    reason: Callable[[Task], LazyText | None]
    """Why the task is in this state, or None if it is not."""


def _ending(state: State) -> Callable[[Task], LazyText | None]:
    return lambda task: task.ending.reason if task.ending and task.ending.state == state else None


def _wait(on: str) -> Callable[[Task], LazyText | None]:
    return lambda task: task.wait.reason if task.wait and task.wait.on == on else None


def delay_reason(task: Task) -> LazyText | None:
    if task.delay is None:
        return None
    return lazy_text("reason.delay", cause=task.delay.cause, until=f"{task.delay.until:%F %T} UTC")


def _slot(task: Task) -> LazyText | None:
    return lazy_text("reason.slot") if task.lacks_slot else None


def _rotating(task: Task) -> LazyText | None:
    if task.handoff is None or (task.review and task.review.subject == "rotation"):
        return None
    under_way = lazy_text("reason.rotating", step=task.handoff.steps[0], number=task.handoff.successor)
    return delay_reason(task) or _slot(task) or under_way


def _review(task: Task) -> LazyText | None:
    if task.review is None:
        return None
    reason = lazy_text(f"reason.review.{task.review.subject}", to=task.review.to or "")
    return lazy_text("reason.reopened", reason=reason) if task.review.reopened else reason


def _held_up(task: Task) -> LazyText | None:
    for side in task.side_conversations if task.wait or task.editing_subagent else ():
        if side.holdup and side.kind == "subagent":
            return lazy_text("reason.held_up", id=side.name, reason=side.holdup)
    return None


def _lent(task: Task) -> LazyText | None:
    return lazy_text("reason.lent", id=task.editing_subagent.name) if task.editing_subagent else None


STATES = (
    StateRule(State.DONE, "its pull request merged", _ending(State.DONE)),
    StateRule(State.ENDED, "someone ended it", _ending(State.ENDED)),
    StateRule(State.BLOCKED, "a failure needs a person", lambda task: task.block),
    StateRule(State.ROTATE, "a fresh conversation is taking over", _rotating),
    StateRule(
        State.PAUSED, "it is paused and its last step has finished", lambda task: None if task.working else task.pause
    ),
    StateRule(State.WAITING_HUMAN, "a review is open", _review),
    StateRule(
        State.WAITING_HUMAN, "a question is open", lambda task: lazy_text("reason.question") if task.question else None
    ),
    StateRule(State.WAITING_HUMAN, "it waits for a person's reply", _wait("human")),
    StateRule(State.WAITING_EVENT, "a rate limit or an outage lasts", delay_reason),
    StateRule(State.WAITING_EVENT, "such a delay stops a subagent that it waits for", _held_up),
    StateRule(State.WAITING_EVENT, "a subagent has its clone", _lent),
    StateRule(State.WAITING_EVENT, "it waits for a pull request, subagent or subtask", _wait("event")),
    StateRule(State.WAITING_EVENT, "its queue has yet to give it a slot", _slot),
)


def state_and_reason(task: Task) -> tuple[State, LazyText | None]:
    """Returns the task's state, with a reason that says what the task is waiting for."""
    for row in STATES:
        if reason := row.reason(task):
            return row.state, reason
    return State.RUNNING, None


def state_of(task: Task) -> State:
    return state_and_reason(task)[0]
