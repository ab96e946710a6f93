"""Decides which changes people are notified of, by comparing a task before and after, so no rule can forget one."""

from collections.abc import Callable
from datetime import datetime, timedelta

from a2d2.domain.failures import Failure
from a2d2.domain.task.notifications import Kind, Notification
from a2d2.domain.task.rules import closings, reminders
from a2d2.domain.task.state import Ending, Task
from a2d2.domain.task.states import state_of
from a2d2.domain.value import Value

REMINDER_AFTER = timedelta(seconds=30)


def _pause(task: Task) -> object:
    """Returns the pause to notify of. A person is not notified of a pause that they asked for."""
    return None if task.paused_by_person else task.pause


def _ready_head(task: Task) -> object:
    pull = task.open_pull
    return pull.head_sha if pull and pull.checks in ("success", "none") else None


# A notification is queued when its trigger gets a new value, and dropped if that changes before it is sent.
TRIGGERS: dict[Kind, Callable[[Task], object]] = {
    "review": lambda task: task.review and task.review.id,
    "question": lambda task: task.question_id,
    "block": lambda task: task.block,
    "wait": lambda task: task.human_wait,
    "pause": _pause,
    "reminder": lambda task: task.human_wait or _pause(task),
    "ready": _ready_head,
    "unmerged": reminders.unmerged,
}


class Notified(Value):
    ids: tuple[str, ...] = ()
    failure: Failure | None = None
    closes_comments: bool = False


def queue_for_changes(before: Task, task: Task, now: datetime) -> Task:
    if task.conversation.side:
        return task
    task = closings.note_accepted_text(before, task)
    for kind, read in TRIGGERS.items():
        was, value = (None if each.ending else read(each) for each in (before, task))
        if value != was:
            task = task.but(outbox=tuple(notification for notification in task.outbox if notification.kind != kind))
            task = closings.close(before, task, kind) if was and kind in closings.INVITING else task
            task = _queue(task, kind, value, now) if value else task
    return _ended(task, task.ending) if task.ending and not before.ending else task


def _ended(task: Task, ending: Ending) -> Task:
    if ending.state == "done":
        return task.queue_notification(Notification(id="done", kind="done"))
    if ending.by_person:
        return task
    return task.queue_notification(Notification(id="ended", kind="response", text=ending.reason))


def _queue(task: Task, kind: Kind, value: object, now: datetime) -> Task:
    if kind == "unmerged":
        return task.queue_notification(reminders.reminder(task, now))
    name = value if kind in ("review", "question", "ready") else task.notifications_made + 1
    notification = Notification(
        id=f"{kind}/{name}", kind=kind, due=now + REMINDER_AFTER if kind == "reminder" else None
    )
    return closings.opened(task, notification).queue_notification(notification)


def due(task: Task, now: datetime) -> list[Notification]:
    timely = (notification for notification in task.outbox if notification.due is None or notification.due <= now)
    return [notification for notification in timely if not closings.must_wait(task, notification)]


def headline(task: Task) -> object:
    """Returns the facts whose change updates the status comment. Spend is left out, since it changes constantly."""
    return state_of(task), task.stage.name, task.pull and (task.pull.number, task.pull.checks)


def notified(task: Task, result: Notified) -> Task:
    task = reminders.note_sent(task, result.ids)
    if result.closes_comments and not task.closes_comments:
        task = task.but(closes_comments=True)
    outbox = tuple(notification for notification in task.outbox if notification.id not in result.ids)
    error = result.failure.message if result.failure else None
    return task if (outbox, error) == (task.outbox, task.post_error) else task.but(outbox=outbox, post_error=error)
