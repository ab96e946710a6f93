"""Decides when the reviewers of a pull request that is ready, and that nobody merges, are reminded of it."""

from datetime import datetime, timedelta

from a2d2.domain.task.notifications import Notification
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import lazy_text


def with_period(task: Task, period: timedelta | None) -> Task:
    return task if period == task.remind_after else task.but(remind_after=period)


def unmerged(task: Task) -> object:
    """Returns what waits for reviewers, if anything does. The wait begins anew whenever this changes."""
    pull = task.open_pull
    if pull is None or task.remind_after is None or task.reminded_of == pull.number:
        return None
    is_ready = pull.checks in ("success", "none") and not pull.draft
    is_held = task.pause or task.block or task.review or task.question or task.human_wait
    has_work = task.fix.pr_feedback or task.fix.tree is not None
    if not is_ready or is_held or has_work:
        return None
    return pull.number, pull.head_sha, pull.review == "approved", task.remind_after


def reminder(task: Task, now: datetime) -> Notification:
    pull = task.pull
    assert pull, "`unmerged` has found one"
    assert task.remind_after, "`unmerged` finds none while reminders are off"
    key = "comment.unmerged.approved" if pull.review == "approved" else "comment.unmerged.ready"
    return Notification(
        id=_id(pull.number),
        kind="unmerged",
        due=now + task.remind_after,
        text=lazy_text(key, since=f"{now:%F}"),
        thread=pull.number,
    )


def note_sent(task: Task, ids: tuple[str, ...]) -> Task:
    return task.but(reminded_of=task.pull.number) if task.pull and _id(task.pull.number) in ids else task


def _id(pull: int) -> str:
    return f"unmerged/{pull}"
