"""What a task does next: the first row that holds."""

from collections.abc import Callable
from enum import Enum, auto

from a2d2.domain.task.requests import ReviewReply, Switch, Withdrawal
from a2d2.domain.task.rules import environments, subtasks
from a2d2.domain.task.state import Task


class Step(Enum):
    CONCLUDE = auto()
    DEFERRED_COMMAND = auto()
    HANDOFF = auto()
    PREPARE_ENVIRONMENT = auto()
    AWAIT_BASE_CHECK = auto()
    SET_UP = auto()
    PENDING_ACTION = auto()
    FIX = auto()
    ABSORB = auto()
    TURN = auto()
    WAIT = auto()


def _merged(task: Task) -> bool:
    return task.pull is not None and task.pull.state == "merged" and task.pushed is not None


def _handoff_can_go_on(task: Task) -> bool:
    if task.handoff is None or task.block or (task.review and task.review.subject == "rotation"):
        return False
    return not (task.delay or task.lacks_slot) or outruns_delays(task)


def _action_is_a_persons(task: Task) -> bool:
    """Reading what a person approved or refused, or making the switch that they ordered, does not wait for resume."""
    match task.pending_actions:
        case (Withdrawal() | Switch(step="accept") | Switch(by=str()), *_):
            return task.set_up
    return False


def _owes_a_reply(task: Task) -> bool:
    """The person whom the task is about to wait for may be waiting for this."""
    return bool(task.pending_actions) and isinstance(task.pending_actions[0], ReviewReply)


def awaits_person(task: Task) -> bool:
    return bool(task.review or task.question or task.human_wait)


NEXT_STEP: tuple[tuple[Step, Callable[[Task], object]], ...] = (
    (Step.CONCLUDE, _merged),
    (Step.WAIT, lambda task: task.delay and task.delay.total),
    (Step.HANDOFF, _handoff_can_go_on),
    (
        Step.PENDING_ACTION,
        lambda task: _action_is_a_persons(task) and not (task.block or task.handoff or task.editing_subagent),
    ),
    (Step.DEFERRED_COMMAND, lambda task: task.deferred_commands),
    (Step.WAIT, lambda task: task.block or task.handoff or task.pause or task.delay or task.editing_subagent),
    (Step.WAIT, lambda task: task.lacks_slot),
    (Step.PREPARE_ENVIRONMENT, lambda task: environments.is_due(task) and not (task.set_up and awaits_person(task))),
    (Step.AWAIT_BASE_CHECK, environments.awaits_base_check),
    (Step.SET_UP, lambda task: not task.set_up),
    (Step.PENDING_ACTION, _owes_a_reply),
    (Step.WAIT, awaits_person),
    (Step.PENDING_ACTION, lambda task: task.pending_actions),
    (Step.ABSORB, subtasks.unabsorbed),
    (Step.FIX, lambda task: task.fix.ready),
    (Step.WAIT, lambda task: task.wait),
    (Step.TURN, lambda task: True),
)


def next_step(task: Task) -> Step:
    return next(step for step, holds in NEXT_STEP if holds(task))


def outruns_delays(task: Task) -> bool:
    """Whether the next step needs neither the model nor the forge, and so is taken during their outages too."""
    if task.handoff:
        return not (task.handoff.steps[0] == "write" and task.handoff.asks_model)
    return _action_is_a_persons(task)
