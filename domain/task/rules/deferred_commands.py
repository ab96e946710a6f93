"""Carrying out the commands that had to wait for the end of a step: `stage`, `rotate`, `recover` and `set`."""

from a2d2.domain.errors import Failure
from a2d2.domain.task.assignment import Choices
from a2d2.domain.task.commands import Order, Recover, Rotate, Set, SwitchStage
from a2d2.domain.task.requests import Switch
from a2d2.domain.task.rules import handoffs, switches
from a2d2.domain.task.rules.steering import message, receipt, unblock
from a2d2.domain.task.stages import Stage
from a2d2.domain.task.state import Cause, Task
from a2d2.domain.text.lazy_text import Phrase, phrase


def _done(task: Task, order: Order, note: Phrase) -> Task:
    return receipt(task.but(orders=task.orders[1:]), order, "done", note)


def refuse(task: Task, order: Order, note: Phrase) -> Task:
    return receipt(task.but(orders=task.orders[1:]), order, "refused", note)


def fail(task: Task, failure: Failure) -> Task:
    return refuse(task, task.orders[0], phrase("refused.problem", cause=failure.message))


def _past_recall(task: Task) -> bool:
    """The successor is in charge, and stuck before its opening was written. Only `resume` can finish that."""
    return task.succession is not None and task.succession.steps == ("deliver",)


def switch(task: Task, order: SwitchStage, stage: Stage) -> Task:
    if _past_recall(task):
        return refuse(task, order, phrase("refused.mid_succession"))
    if stage.name == task.stage.name:
        leaving = task.succession or any(isinstance(errand, Switch) for errand in task.errands)
        task = message(switches.override(unblock(task)) if leaving or order.text else task, order)
        return _done(task, order, phrase("receipt.same_stage", stage=stage.name))
    task = switches.order(unblock(task), stage, order.by, order.text)
    return _done(task, order, phrase("receipt.switched", stage=stage.name))


def rotate(task: Task, order: Rotate | Recover) -> Task:
    hold = isinstance(order, Rotate) and order.hold
    clear = isinstance(order, Rotate) and order.clear
    review = task.review if task.review and task.review.subject != "rotation" else None
    if not task.set_up:
        return refuse(task, order, phrase("refused.not_set_up"))
    if _past_recall(task):
        return refuse(task, order, phrase("refused.mid_succession"))
    if clear and (hold or order.text):
        return refuse(task, order, phrase("refused.clear_alone"))
    if hold and review:
        return refuse(task, order, phrase("refused.hold_in_review"))
    # A succession that is stuck or held starts over, towards the same stage and successor.
    stage = task.succession.stage if task.succession else task.stage
    task = unblock(task).but(review=review)
    if clear:
        task = handoffs.begin_with(task, None, stage, "clear")
    else:
        cause: Cause = "person" if isinstance(order, Rotate) else "recovery"
        task = handoffs.begin(task, cause, stage=stage, focus=order.text, hold=hold)
    return _done(task, order, phrase("receipt.rotating", number=task.conversation.number + 1))


def chosen(task: Task, order: Set) -> Choices:
    """The task's choices, were this order carried out."""
    return task.choices.but(**order.model_dump(include=set(Choices.model_fields), exclude_none=True))


def choose(task: Task, order: Set) -> Task:
    # One provider's rate limit is not another's.
    delay = task.delay if order.model in (None, task.choices.model) else None
    return _done(task.but(choices=chosen(task, order), delay=delay), order, phrase("receipt.set"))
