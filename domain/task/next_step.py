"""What a task does next: the first row that holds."""

from collections.abc import Callable
from enum import Enum, auto

from a2d2.domain.task.requests import ReviewReply, Switch, Withdrawal
from a2d2.domain.task.rules import environments, subtasks
from a2d2.domain.task.state import Task


class Step(Enum):
    CONCLUDE = auto()
    ORDER = auto()
    SUCCESSION = auto()
    PREPARE_ENVIRONMENT = auto()
    AWAIT_BASE_CHECK = auto()
    SET_UP = auto()
    ERRAND = auto()
    FIX = auto()
    ABSORB = auto()
    TURN = auto()
    WAIT = auto()


def _merged(task: Task) -> bool:
    return task.pull is not None and task.pull.state == "merged" and task.pushed is not None


def _succession_can_go_on(task: Task) -> bool:
    if task.succession is None or task.block or (task.review and task.review.subject == "rotation"):
        return False
    return not (task.delay or task.lacks_slot) or outruns_delays(task)


def _errand_is_a_persons(task: Task) -> bool:
    """Reading what a person approved or refused, or making the switch that they ordered, does not wait for resume."""
    match task.errands:
        case (Withdrawal() | Switch(step="accept") | Switch(by=str()), *_):
            return task.set_up
    return False


def _owes_a_reply(task: Task) -> bool:
    """The person whom the task is about to wait for may be waiting for this."""
    return bool(task.errands) and isinstance(task.errands[0], ReviewReply)


def awaits_person(task: Task) -> bool:
    return bool(task.review or task.question or task.human_wait)


AGENDA: tuple[tuple[Step, Callable[[Task], object]], ...] = (
    (Step.CONCLUDE, _merged),
    (Step.WAIT, lambda task: task.delay and task.delay.total),
    (Step.SUCCESSION, _succession_can_go_on),
    (Step.ERRAND, lambda task: _errand_is_a_persons(task) and not (task.block or task.succession or task.borrower)),
    (Step.ORDER, lambda task: task.orders),
    (Step.WAIT, lambda task: task.block or task.succession or task.pause or task.delay or task.borrower),
    (Step.WAIT, lambda task: task.lacks_slot),
    (Step.PREPARE_ENVIRONMENT, lambda task: environments.is_due(task) and not (task.set_up and awaits_person(task))),
    (Step.AWAIT_BASE_CHECK, environments.awaits_base_check),
    (Step.SET_UP, lambda task: not task.set_up),
    (Step.ERRAND, _owes_a_reply),
    (Step.WAIT, awaits_person),
    (Step.ERRAND, lambda task: task.errands),
    (Step.ABSORB, subtasks.unabsorbed),
    (Step.FIX, lambda task: task.fix.ready),
    (Step.WAIT, lambda task: task.wait),
    (Step.TURN, lambda task: True),
)


def next_step(task: Task) -> Step:
    return next(step for step, holds in AGENDA if holds(task))


def outruns_delays(task: Task) -> bool:
    """Whether the next step needs neither the model nor the forge, and so is taken during their outages too."""
    if task.succession:
        return not (task.succession.steps[0] == "write" and task.succession.asks_model)
    return _errand_is_a_persons(task)
