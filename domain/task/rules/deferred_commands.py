"""Carries out the commands that wait for the end of a workflow step: `stage`, `rotate`, `recover` and `set`."""

from a2d2.domain.failures import Failure
from a2d2.domain.task.assignment import Choices
from a2d2.domain.task.commands import DeferredCommand, Recover, Rotate, Set, SwitchStage
from a2d2.domain.task.requests import Switch
from a2d2.domain.task.rules import handoffs, switches
from a2d2.domain.task.rules.resuming import unblock
from a2d2.domain.task.rules.steering import message, receipt
from a2d2.domain.task.stages import Stage
from a2d2.domain.task.state import Cause, Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text


def _done(task: Task, command: DeferredCommand, note: LazyText, *, noteworthy: bool = False) -> Task:
    return receipt(task.but(deferred_commands=task.deferred_commands[1:]), command, "done", note, noteworthy)


def refuse(task: Task, command: DeferredCommand, note: LazyText) -> Task:
    return receipt(task.but(deferred_commands=task.deferred_commands[1:]), command, "refused", note)


def fail(task: Task, failure: Failure) -> Task:
    return refuse(task, task.deferred_commands[0], lazy_text("refused.problem", cause=failure.message))


def _too_late_to_restart(task: Task) -> bool:
    """Whether a handoff is stuck after its successor took over. Only `resume` can finish it."""
    return task.handoff is not None and task.handoff.steps == ("deliver",)


def switch(task: Task, command: SwitchStage, stage: Stage) -> Task:
    if _too_late_to_restart(task):
        return refuse(task, command, lazy_text("refused.mid_succession"))
    if stage.name == task.stage.name:
        leaving = task.handoff or any(isinstance(action, Switch) for action in task.pending_actions)
        task = message(switches.override(unblock(task)) if leaving or command.text else task, command)
        return _done(task, command, lazy_text("receipt.same_stage", stage=stage.name), noteworthy=True)
    task = switches.switch_by_person(unblock(task), stage, command.by, command.text)
    return _done(task, command, lazy_text("receipt.switched", stage=stage.name))


def rotate(task: Task, command: Rotate | Recover) -> Task:
    hold = isinstance(command, Rotate) and command.hold
    clear = isinstance(command, Rotate) and command.clear
    review = task.review if task.review and task.review.subject != "rotation" else None
    if not task.set_up:
        return refuse(task, command, lazy_text("refused.not_set_up"))
    if _too_late_to_restart(task):
        return refuse(task, command, lazy_text("refused.mid_succession"))
    if clear and (hold or command.text):
        return refuse(task, command, lazy_text("refused.clear_alone"))
    if hold and review:
        return refuse(task, command, lazy_text("refused.hold_in_review"))
    # A handoff that is stuck or held starts over, towards the same stage and successor.
    stage = task.handoff.stage if task.handoff else task.stage
    task = unblock(task).but(review=review)
    if clear:
        task = handoffs.begin_with(task, None, stage, "clear")
    else:
        cause: Cause = "person" if isinstance(command, Rotate) else "recovery"
        task = handoffs.begin(task, cause, stage=stage, focus=command.text, hold=hold)
    return _done(task, command, lazy_text("receipt.rotating", number=task.conversation.number + 1))


def chosen(task: Task, command: Set) -> Choices:
    """Returns the choices that the task would have after this command. Its model is for every role."""
    choices = task.choices.but(role_models={}) if command.model else task.choices
    return choices.but(**command.model_dump(include=set(Choices.model_fields), exclude_none=True))


def choose(task: Task, command: Set) -> Task:
    # One provider's rate limit is not another's.
    delay = task.delay if command.model in (None, task.choices.model_for(task.stage.role)) else None
    return _done(task.but(choices=chosen(task, command), delay=delay), command, lazy_text("receipt.set"))
