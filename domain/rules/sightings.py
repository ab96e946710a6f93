"""What the forge shows, compared with what the task last saw. Seeing the same thing twice changes nothing."""

from datetime import datetime, timedelta

from a2d2.domain.failures import Failure
from a2d2.domain.phrases import Phrase, phrase
from a2d2.domain.pulls import Pull
from a2d2.domain.task import Ending, Task, Watched
from a2d2.domain.value import Value
from a2d2.domain.watches import Subscription

HEAD_LAG = timedelta(seconds=30)
"""How long after a push a forge may still report the head before it."""

LOOK_AGAIN = timedelta(seconds=1)
LOOK_AGAIN_AFTER_FAILURE = timedelta(seconds=60)

NEWS_KEPT = 50
"""A pull request can go on changing for months while nothing wakes the model, and the task must stay small."""


class Sighting(Value):
    title: str
    issue_open: bool
    pull: Pull | None = None
    checks_due: datetime | None = None
    """When the lack of any check will become the verdict."""


def look_by(task: Task, when: datetime | None) -> Task:
    """Brings the next look forward."""
    return task.but(look_at=min(when, task.look_at or when)) if when else task


def unseen(task: Task, failure: Failure, now: datetime) -> Task:
    """A failed look stops no work, and mends itself with the forge or the token. The status shows it meanwhile."""
    wait = timedelta(seconds=failure.retry_after_seconds or 0) or LOOK_AGAIN_AFTER_FAILURE
    return look_by(task.but(forge_error=failure.message), now + wait)


def see(task: Task, sighting: Sighting, now: datetime) -> Task:
    task = look_by(task.but(title=sighting.title, forge_error=None), sighting.checks_due)
    if task.watched and sighting.pull and sighting.pull.number == task.watched.pull.number:
        task = _see_pull(task, task.watched, sighting.pull, now)
    merged = task.pull is not None and task.pull.state == "merged"
    if task.issue_open and not sighting.issue_open and not merged:
        task = task.but(pause=phrase("reason.issue_closed")).interrupted()
    return task.but(issue_open=sighting.issue_open)


def _see_pull(task: Task, watched: Watched, pull: Pull, now: datetime) -> Task:
    told = watched.pull
    if pull.state == "open" and pull.head_sha == watched.superseded and now < watched.head_since + HEAD_LAG:
        return look_by(task, now + LOOK_AGAIN)
    if pull.head_sha != told.head_sha:
        watched = watched.but(head_since=now)
    task = task.but(watched=watched.but(pull=pull))
    if changes := _changes(told, pull):
        repository = str(task.assignment.ref.repository)
        news = phrase("model.pull_changed", repository=repository, number=pull.number, changes=changes, url=pull.url)
        task = _drop_old_news(task.tell(news, wakes=_needs_work(told, pull)))
    if pull.state == told.state or pull.state == "open":
        return task
    if pull.state == "merged":
        return task.interrupted()
    return task.but(pause=phrase("reason.pull_closed", number=pull.number)).interrupted()


def _drop_old_news(task: Task) -> Task:
    old = [item.id for item in task.inbox if item.phrase.key == "model.pull_changed"][:-NEWS_KEPT]
    return task.but(inbox=tuple(item for item in task.inbox if item.id not in old))


def _changes(told: Pull, pull: Pull) -> tuple[Phrase, ...]:
    new_head = pull.head_sha != told.head_sha
    differences = {
        f"state.{pull.state}": pull.state != told.state,
        "head": new_head and pull.head_sha is not None,
        "draft" if pull.draft else "ready": pull.draft != told.draft,
        f"checks.{pull.checks}": pull.state == "open" and (pull.checks != told.checks or new_head),
        f"review.{pull.review or 'none'}": pull.state == "open" and pull.review != told.review,
    }
    return tuple(phrase(f"change.{name}") for name, differs in differences.items() if differs)


def _needs_work(told: Pull, pull: Pull) -> bool:
    failed = pull.checks == "failure" and (told.checks != "failure" or pull.head_sha != told.head_sha)
    rejected = pull.review == "changes_requested" != told.review
    return failed or rejected or pull.state in ("closed", "not_found")


def conclude(task: Task) -> Task:
    """The pull request has merged. That is the end, unless the task has kept work that it did not contain."""
    assert task.pull, "only a task with a pull request concludes"
    merged_too_soon = task.watched is not None and task.pull.head_sha == (task.watched.superseded or "")
    if task.kept == task.pushed and not merged_too_soon:
        return task.but(ending=Ending(state="done", reason=phrase("reason.merged", number=task.pull.number)))
    return task.but(pushed=None).tell(phrase("model.merged_without_kept", number=task.pull.number))


def subscription_of(task: Task) -> Subscription:
    ref, pull = task.assignment.ref, task.pull
    if task.ending:
        return Subscription(workflow_id=ref.workflow_id, numbers=())
    return Subscription(
        workflow_id=ref.workflow_id,
        numbers=(ref.number, pull.number) if pull else (ref.number,),
        pull=pull.number if pull and pull.state == "open" else None,
        pending=pull is not None and pull.checks == "pending",
    )
