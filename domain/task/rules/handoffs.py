"""Rules for handoffs, which serve every change of conversation: a full stage switch, a rotation, a recovery, an import.

Each step of a handoff can be repeated. Until `take`, the source is still in charge;
`take` changes stage and conversation at once.
"""

from typing import Any

from a2d2.domain.task.stages import Stage
from a2d2.domain.task.state import Cause, Conversation, Handoff, HandoffStep, Review, Task
from a2d2.domain.text.lazy_text import Stored, lazy_text

WINDOW_SHARE = 0.75
"""The rest of the window is room for one more model step and for writing the handoff."""


def rotation_target(chosen: int | None, setting: int | None, window: int | None) -> int | None:
    """The context size at which to hand off. A target chosen for the task is used unchanged."""
    if chosen or setting is None:
        return chosen
    return min(setting, int(window * WINDOW_SHARE)) if window else setting


def begin(task: Task, cause: Cause, *, stage: Stage | None = None, focus: str = "", hold: bool = False) -> Task:
    """Starts a handoff whose text is yet to be written."""
    steps: tuple[HandoffStep, ...] = (
        "prepare",
        "write",
        *(("review",) if hold else ()),
        "create",
        "take",
        "deliver",
    )
    source = task.conversation.number
    return task.but(handoff=Handoff(cause=cause, steps=steps, source=source, stage=stage or task.stage, focus=focus))


def begin_with(task: Task, handoff: Stored | None, stage: Stage, cause: Cause = "switch") -> Task:
    """Starts a handoff with no text to write: there is one already, or there is to be none."""
    steps: tuple[HandoffStep, ...] = ("create", "take", "deliver")
    source = 0 if cause == "import" else task.conversation.number  # its successor is the task's first conversation
    return task.but(handoff=Handoff(cause=cause, steps=steps, source=source, stage=stage, text=handoff))


def rotate(task: Task, cause: Cause, focus: str = "") -> Task:
    """Starts an automatic rotation, or blocks the task if too many in a row made no progress."""
    stalled = 0 if task.conversation.progressed else task.counters.stalled_rotations + 1
    task = task.but(counters=task.counters.but(stalled_rotations=stalled))
    if stalled >= task.limits.max_failures:
        return task.but(block=lazy_text("blocked.stalled_rotations", count=stalled))
    return begin(task, cause, focus=focus)


def current(task: Task) -> Handoff:
    assert task.handoff, "no handoff is under way"
    return task.handoff


def source_id(task: Task) -> str:
    """Returns the ID of the conversation that hands off."""
    source = current(task).source
    return task.predecessor if task.predecessor and not source else task.assignment.conversation_id(source)


def advance(task: Task, **changes: Any) -> Task:
    handoff = current(task)
    steps = handoff.steps[1:]
    return task.but(handoff=handoff.but(steps=steps, **changes) if steps else None)


def filed(task: Task, document: str) -> Task:
    return advance(task, document=document)


def hold(task: Task) -> Task:
    return task.with_review(Review(id="", subject="rotation", document=current(task).document))


def take(task: Task, text: Stored | None) -> Task:
    handoff = current(task)
    # The successor's opening has its stage and the base's result, so unread news of them would be told twice.
    inbox = tuple(item for item in task.inbox if item.topic not in ("stage", "switched", "base_checked"))
    task = enter(task, handoff.stage).but(conversation=Conversation(number=handoff.successor), inbox=inbox)
    return advance(task, text=text)


def enter(task: Task, stage: Stage) -> Task:
    if stage.name == task.stage.name:
        return task
    passed = task.passed if task.stage.name in task.passed else (*task.passed, task.stage.name)
    return task.but(stage=stage, passed=passed, editing=task.stage if task.stage.edits else task.editing)
