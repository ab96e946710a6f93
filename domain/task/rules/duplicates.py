"""Asks before work on an issue that another pull request addresses, and ends the task if another one closes it."""

from a2d2.domain.forge.issue_history import LinkedPull
from a2d2.domain.task.notifications import Notification
from a2d2.domain.task.state import Ending, Review, Task
from a2d2.domain.text.lazy_text import lazy_text


def is_undecided(task: Task) -> bool:
    return task.duplicates is not None and task.conversation.side is None


def is_asking(task: Task) -> bool:
    return task.review is not None and task.review.subject == "duplicate"


def ask(task: Task) -> Task:
    return task.with_review(Review(id="", subject="duplicate", text=task.duplicates))


def give_way(task: Task, by: str) -> Task:
    return task.but(ending=Ending(state="ended", reason=lazy_text("reason.gave_way", by=by), by_person=True))


def stand_down(task: Task, closer: LinkedPull) -> Task:
    """Ends the task. Its own pull request stays open, for people to close or merge, and a comment there says so."""
    if task.ending:
        return task
    reason = lazy_text("reason.stood_down", number=closer.number)
    if own := task.open_pull:
        reason = lazy_text("reason.stood_down_with_pull", number=closer.number, own=own.number)
        note = lazy_text("comment.left_open", number=closer.number, issue=task.assignment.ref.number)
        task = task.queue_notification(Notification(id="left-open", kind="response", text=note, thread=own.number))
    task = task.queue_notification(Notification(id="stood-down", kind="stood_down"))
    return task.but(ending=Ending(state="ended", reason=reason, by_person=False))
