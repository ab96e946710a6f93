"""Tells a sender when its command has taken effect.

For `end`, `pause`, `stage`, `rotate` and `recover`, the receipt can come before the effect.
"""

from a2d2.domain.task.commands import Command, End, Pause, Recover, Rotate, SwitchStage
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
        case SwitchStage():
            return now.stage == command.name and now.rotation is None
        case Rotate() | Recover():
            held = now.review is not None and now.review.subject == "rotation" and now.review != before.review
            return held or (now.conversation.number > before.conversation.number and now.rotation is None)
    return True  # every other command has taken effect by the time of its receipt
