"""Rules that only a task on an adopted pull request needs. Its issue's thread is its pull request's thread."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from a2d2.domain.forge.comment_commands import NewComment
from a2d2.domain.forge.pulls import Feedback
from a2d2.domain.task.followed_pulls import PrFeedback
from a2d2.domain.task.rules import fixes
from a2d2.domain.task.state import Review, Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text
from a2d2.domain.value import Value


class Installed(Value):
    """The result of trying to install a pull request's own manifests."""

    review: Review | None = None
    """What a person must approve first."""
    news: LazyText | None = None


def closed_reviews(feedback: Sequence[Feedback]) -> list[str]:
    """The IDs of the reviews and inline comments whose author has approved since. They come oldest first."""
    approvals = {item.author: place for place, item in enumerate(feedback) if item.verdict == "approved"}
    return [item.id for place, item in enumerate(feedback) if place < approvals.get(item.author, 0)]


def passing_over(task: Task, ids: Iterable[str]) -> Task:
    """Keeps these reviews and comments from ever starting a fix round."""
    return task.but(fix=task.fix.but(collected_ids=(*task.fix.collected_ids, *ids)[-fixes.FEEDBACK_IDS_KEPT :]))


def begin(task: Task, pr_feedback: Iterable[PrFeedback], now: datetime, *, has_request: bool) -> Task:
    """Makes the first fix round due. With nothing to do, the task waits for the pull request's next event."""
    found = [each.but(due=now) for each in pr_feedback]
    if has_request or (not found and task.pull and task.pull.draft):
        text = lazy_text("model.adopted.request" if has_request else "model.adopted.draft")
        found.append(PrFeedback(id="adopted", kind="unfinished", text=text, due=now))
    task = fixes.collect_feedback(task, found, now).but(sync_at=now)
    return task if task.fix.ready else task.but(conversation=task.conversation.but(idle=True)).awaiting_events()


def is_pr_feedback(task: Task, comment: NewComment) -> bool:
    """Whether a comment is left to a fix round. A writer's is a reply instead while the task asks for one."""
    if comment.line or comment.intent != "plain" or not (comment.writer or comment.member):
        return False
    asks = task.review or task.question or (task.human_wait and not task.human_wait.for_fixes)
    return not (asks and comment.writer) or f"comment-{comment.id}" in task.fix.collected_ids


def installed(task: Task, result: Installed) -> Task:
    if result.review:
        return task.with_review(result.review)
    task = task.without_action()
    return task.tell(result.news, wakes=False) if result.news else task
