"""A task's state is derived, never stored: it is the first row that holds.

So a task can be paused during a review and lose neither. The diagram in the docs is drawn from this table.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Phrase, phrase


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


class Row(NamedTuple):
    state: State
    when: str
    reason: Callable[[Task], Phrase | None]
    """Why the task is in this state, or None if it is not."""


def _ending(state: State) -> Callable[[Task], Phrase | None]:
    return lambda task: task.ending.reason if task.ending and task.ending.state == state else None


def _wait(on: str) -> Callable[[Task], Phrase | None]:
    return lambda task: task.wait.reason if task.wait and task.wait.on == on else None


def delay_reason(task: Task) -> Phrase | None:
    if task.delay is None:
        return None
    return phrase("reason.delay", cause=task.delay.cause, until=f"{task.delay.until:%F %T} UTC")


def _slot(task: Task) -> Phrase | None:
    return phrase("reason.slot") if task.lacks_slot else None


def _rotating(task: Task) -> Phrase | None:
    if task.succession is None or (task.review and task.review.subject == "rotation"):
        return None
    under_way = phrase("reason.rotating", step=task.succession.steps[0], number=task.succession.successor)
    return delay_reason(task) or _slot(task) or under_way


def _review(task: Task) -> Phrase | None:
    if task.review is None:
        return None
    reason = phrase(f"reason.review.{task.review.subject}", to=task.review.to or "")
    return phrase("reason.reopened", reason=reason) if task.review.reopened else reason


def _held_up(task: Task) -> Phrase | None:
    for aside in task.asides if task.wait or task.borrower else ():
        if aside.holdup and aside.kind == "subagent":
            return phrase("reason.held_up", id=aside.name, reason=aside.holdup)
    return None


def _lent(task: Task) -> Phrase | None:
    return phrase("reason.lent", id=task.borrower.name) if task.borrower else None


STATES = (
    Row(State.DONE, "its pull request merged", _ending(State.DONE)),
    Row(State.ENDED, "someone ended it", _ending(State.ENDED)),
    Row(State.BLOCKED, "a failure needs a person", lambda task: task.block),
    Row(State.ROTATE, "a fresh conversation is taking over", _rotating),
    Row(State.PAUSED, "it is paused and its last step has finished", lambda task: None if task.working else task.pause),
    Row(State.WAITING_HUMAN, "a review is open", _review),
    Row(State.WAITING_HUMAN, "a question is open", lambda task: phrase("reason.question") if task.question else None),
    Row(State.WAITING_HUMAN, "it waits for a person's word", _wait("human")),
    Row(State.WAITING_EVENT, "a rate limit or an outage lasts", delay_reason),
    Row(State.WAITING_EVENT, "one holds up a subagent that it waits for", _held_up),
    Row(State.WAITING_EVENT, "a subagent has its clone", _lent),
    Row(State.WAITING_EVENT, "it waits for a pull request, subagent or subtask", _wait("event")),
    Row(State.WAITING_EVENT, "its queue has yet to give it a slot", _slot),
)


def standing(task: Task) -> tuple[State, Phrase | None]:
    """The state, with the reason that says what moves it on."""
    for row in STATES:
        if reason := row.reason(task):
            return row.state, reason
    return State.RUNNING, None


def state_of(task: Task) -> State:
    return standing(task)[0]
