"""Tells a sender when its command has taken effect.

For `end`, `pause`, `resume`, `stage`, `rotate` and `recover`, the receipt can come before the effect.
"""

from a2d2.domain.task.commands import Command, End, Pause, Recover, Resume, Rotate, SwitchStage
from a2d2.domain.task.states import State
from a2d2.domain.task.status import Status


def has_taken_effect(command: Command, before: Status, now: Status) -> bool:
    if isinstance(command, End):
        return now.state.over
    if now.state.over or now.state == State.BLOCKED:
        return True  # nothing more will come of it
    match command:
        case Pause():
            return now.state == State.PAUSED
        case Resume() if is_stuck(before):
            return now.state not in (State.RUNNING, State.ROTATE) or _has_moved(before, now)
        case SwitchStage():
            return now.stage == command.name and now.rotation is None
        case Rotate() | Recover():
            held = now.review is not None and now.review.subject == "rotation" and now.review != before.review
            return held or (now.conversation.number > before.conversation.number and now.rotation is None)
    return True  # every other command has taken effect by the time of its receipt


def is_stuck(status: Status) -> bool:
    """Whether a failure or a budget has stopped the task."""
    return status.state == State.BLOCKED or status.budget_stop is not None


def was_in_vain(command: Command, before: Status, now: Status) -> bool:
    """Whether a `resume` has left the task as stuck as it was."""
    return isinstance(command, Resume) and is_stuck(before) and is_stuck(now) and not _has_moved(before, now)


def _has_moved(before: Status, now: Status) -> bool:
    """Whether the model has replied, or a step that needs no model has worked."""

    def marks(status: Status) -> object:
        conversation = status.conversation  # not the spend, which a refusal adds to
        return conversation.number, conversation.context_tokens, status.stage, status.kept

    return now.tool not in (None, before.tool) or marks(now) != marks(before)
