"""Rewrites the comment of a review, question, wait, pause or block once that is over, so that it invites nothing."""

from a2d2.domain.task.notifications import Closing, Kind, Notification
from a2d2.domain.task.requests import Switch
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text

INVITING: tuple[Kind, ...] = ("review", "question", "block", "wait", "pause")
"""The kinds whose comments ask people to do something."""


def opened(task: Task, notification: Notification) -> Task:
    if notification.kind not in INVITING:
        return task
    return task.but(invitations=task.invitations | {notification.kind: notification.id})


def close(before: Task, task: Task, kind: Kind) -> Task:
    """Queues the closing of what `before` had open of this kind. Its comment may be on its way, or never be posted."""
    own_id = {"review": before.review.id if before.review else None, "question": before.question_id}.get(kind)
    id = f"{kind}/{own_id}" if own_id else task.invitations.get(kind)
    task = task.but(invitations={other: each for other, each in task.invitations.items() if other != kind})
    if id is None or not task.closes_comments:
        return task
    closing = Closing(id=id, kind=kind, about=_about(before, kind), outcome=_outcome(task, own_id))
    if kind == "review" and before.review:
        edited = before.review.subject == "rotation" and task.handoff is not None
        closing = closing.but(text=before.review.text, document=before.review.document if edited else None)
    return task.queue_notification(Notification(id=f"closed/{id}", kind="closed", closing=closing))


def _about(task: Task, kind: Kind) -> LazyText | None:
    match kind:
        case "review" if task.review:
            return lazy_text(f"subject.{task.review.subject}", to=f"`{task.review.to}`")
        case "question":
            return lazy_text("comment.answer", text=task.question or "")
        case "wait" if task.wait:
            return task.wait.reason
    return task.block if kind == "block" else task.pause


def _outcome(task: Task, own_id: str | None) -> LazyText:
    if task.decision and task.decision.id == own_id:
        return lazy_text(f"comment.outcome.{task.decision.verdict}", by=task.decision.by)
    if task.ending:
        return lazy_text(f"comment.outcome.{task.ending.state}")
    return lazy_text("comment.outcome.withdrawn" if own_id else "comment.outcome.over")


def must_wait(task: Task, notification: Notification) -> bool:
    """Whether it closes a review whose approved text, which a person may have edited, has yet to be read."""
    return _is_latest_review(task, notification) and _accepting(task)


def note_accepted_text(before: Task, task: Task) -> Task:
    """Has a review's closing show the text that was accepted, or say that there was none."""
    if not _accepting(before) or _accepting(task):
        return task

    def noted(notification: Notification) -> Notification:
        if not (notification.closing and _is_latest_review(before, notification)):
            return notification
        match task.pending_actions:
            case (Switch(step="leave", text=text), *_) if text:
                return notification.but(closing=notification.closing.but(approved=text))
        if task.review and task.review.reopened:
            return notification.but(closing=notification.closing.but(outcome=lazy_text("comment.outcome.empty")))
        return notification

    return task.but(outbox=tuple(map(noted, task.outbox)))


def _is_latest_review(task: Task, notification: Notification) -> bool:
    return bool(notification.closing and task.decision and notification.closing.id == f"review/{task.decision.id}")


def _accepting(task: Task) -> bool:
    return not task.ending and any(isinstance(each, Switch) and each.step == "accept" for each in task.pending_actions)
