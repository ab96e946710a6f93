"""Decides when a task is done: at its merge or when the model says so, and only if nothing is still open."""

from a2d2.domain.failures import Failure
from a2d2.domain.task.notifications import Notification
from a2d2.domain.task.requests import Completion, Delivery
from a2d2.domain.task.rules import fixes
from a2d2.domain.task.state import Ending, Task
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text

Open = tuple[LazyText, ...]


def merged_commit(task: Task) -> str | None:
    """The latest of the task's own commits that a merge has taken in."""
    watched = task.watched
    if watched is None or watched.pull.state != "merged" or task.pushed is None:
        return task.merged
    too_soon = watched.pull.head_sha == (watched.superseded or "")  # the forge had yet to notice the last push
    return watched.superseded if too_soon else task.pushed


def conclude(task: Task, open: Open) -> Task:
    """Finishes a task whose pull request has merged, with no model call, unless something is still open."""
    assert task.watched, "only a task with a pull request concludes"
    number = task.watched.pull.number
    if not open:
        return _finish(task, lazy_text("reason.merged", number=number), task.watched.summary)
    fix = task.fix.but(tree=None, answer=None)
    task = fixes.stop_asking(_drop_delivery(task, number)).but(merged=merged_commit(task), pushed=None, fix=fix)
    return task.tell(lazy_text("model.merged_but_open", number=number, open=open))


def _drop_delivery(task: Task, pull: int) -> Task:
    """Drops a delivery to the merged pull request, which would open another with the same text."""
    actions = tuple(each for each in task.pending_actions if not (isinstance(each, Delivery) and each.pull == pull))
    under_way = actions[:1] != task.pending_actions[:1]
    return task.but(pending_actions=actions, review=None if under_way else task.review)


def complete(task: Task, open: Open) -> Task:
    summary = task.action(Completion).summary
    task = task.without_action()
    if task.unread:
        return task.tell(lazy_text("model.overtaken"))
    return (
        task.tell(lazy_text("model.not_complete", open=open))
        if open
        else _finish(task, lazy_text("reason.completed"), summary)
    )


def _finish(task: Task, reason: LazyText, summary: Stored) -> Task:
    return task.but(ending=task.ending or Ending(state="done", reason=reason, summary=summary))


def cleaned_up(task: Task, unpushed: LazyText | None) -> Task:
    """Says so if the clone of a finished task was kept, because it holds work that was never pushed."""
    if unpushed is None or task.ending is None:
        return task
    reason = lazy_text("reason.clone_kept", reason=task.ending.reason, unpushed=unpushed)
    notice = Notification(id="unpushed", kind="response", text=lazy_text("comment.clone_kept", unpushed=unpushed))
    return task.but(ending=task.ending.but(reason=reason), clone_kept=True).queue_notification(notice)


def unsure(task: Task, failure: Failure) -> Task:
    task = conclude(task, (lazy_text("acceptance.unknown", cause=failure.message),))
    return task.but(last_error=failure.message)
