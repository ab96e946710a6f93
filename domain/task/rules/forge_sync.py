"""Applies a snapshot of the forge to a task. Applying the same snapshot twice changes nothing."""

from datetime import datetime, timedelta

from pydantic import Field

from a2d2.domain.failures import Failure
from a2d2.domain.forge.comment_commands import KeptFeedback, NewComment
from a2d2.domain.forge.issue_history import LinkedPull
from a2d2.domain.forge.pulls import Pull
from a2d2.domain.forge.refs import Repository
from a2d2.domain.forge.watches import CommandWatch, Subscription, WakeUp
from a2d2.domain.task.followed_pulls import BaseFailures, Followed, PrFeedback, Watched
from a2d2.domain.task.rules import duplicates, fixes, merge_checks, reminders, thread
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text
from a2d2.domain.value import Value

HEAD_LAG = timedelta(seconds=30)
"""How long after a push a forge may still report the head before it."""

SYNC_AGAIN = timedelta(seconds=1)
SYNC_AGAIN_AFTER_FAILURE = timedelta(seconds=60)

PULL_CHANGES_KEPT = 50
"""A pull request can go on changing for months while nothing wakes the model, and the task must stay small."""


class ForgeSnapshot(Value):
    title: str
    issue_open: bool
    closer: LinkedPull | None = None
    """Another pull request, whose merge has closed the issue."""
    pull: Pull | None = None
    followed: tuple[Followed, ...] = ()
    new_comments: tuple[NewComment, ...] = Field(default=(), alias="remarks")
    read_up_to: dict[int, int] = {}
    pr_feedback: tuple[PrFeedback, ...] = Field(default=(), alias="grievances")
    kept_feedback: tuple[KeptFeedback, ...] = ()
    lifts_pauses: bool = False
    """False only in the histories of 0.1.0, where reopening ended no pause."""
    base_failures: BaseFailures | None = None
    base: merge_checks.SeenBase | None = None
    remind_after: timedelta | None = None
    sync_at: datetime | None = Field(default=None, alias="look_at")
    """When the lack of any check will become the verdict; or now, if there was more than one snapshot can carry."""


class WatchAnswer(Value):
    """The answer to the model's request to watch a pull request."""

    answer: LazyText
    followed: Followed | None = None


def sync_by(task: Task, when: datetime | None) -> Task:
    """Brings the next forge sync forward to `when`, unless it is due sooner."""
    return task.but(sync_at=min(when, task.sync_at or when)) if when else task


def on_wake_up(task: Task, wake_up: WakeUp, now: datetime) -> Task:
    return sync_by(task.but(relay_error=wake_up.relay_error), now)


def read_failed(task: Task, failure: Failure, now: datetime) -> Task:
    """Records a failed forge sync and schedules a retry. It stops no work; the status shows the error meanwhile."""
    wait = timedelta(seconds=failure.retry_after_seconds or 0) or SYNC_AGAIN_AFTER_FAILURE
    return sync_by(task.but(forge_error=failure.message), now + wait)


def apply_snapshot(task: Task, snapshot: ForgeSnapshot, now: datetime) -> Task:
    before = task
    task = sync_by(task.but(title=snapshot.title, forge_error=None), snapshot.sync_at)
    if task.watched and snapshot.pull and snapshot.pull.number == task.watched.pull.number:
        task = _apply_pull(task, task.watched, snapshot.pull, now)
    for followed in snapshot.followed:
        task = _apply_followed(task, followed)
    if snapshot.closer:
        return duplicates.stand_down(task.but(issue_open=False), snapshot.closer)
    task = _apply_issue(task, is_open=snapshot.issue_open)
    if snapshot.lifts_pauses:
        task = _pause_only_while_closed(before, task)
    for new_comment in snapshot.new_comments:
        if new_comment.id > task.read_up_to.get(new_comment.thread, 0):
            task = thread.on_comment(task, new_comment)
    if snapshot.pull:
        for kept in snapshot.kept_feedback:
            task = thread.keep_feedback(task, kept, snapshot.pull.number)
    task = fixes.collect_feedback(task, snapshot.pr_feedback, now)
    task = fixes.stop_waiting_if_green(fixes.explain_base_failures(task, snapshot.base_failures))
    task = reminders.with_period(merge_checks.see_base(task, snapshot.base, now), snapshot.remind_after)
    task = task.but(read_up_to=task.read_up_to | snapshot.read_up_to)
    return sync_by(task, fixes.due(task))


def _apply_issue(task: Task, *, is_open: bool) -> Task:
    if is_open or not task.issue_open or (task.pull and task.pull.state == "merged"):
        return task.but(issue_open=is_open)
    if task.pushing and not task.open_pull:
        return task  # closed, perhaps, by the merge of a pull request that is not recorded yet; a sync follows
    return task.but(issue_open=False).with_pause(lazy_text("reason.issue_closed")).interrupted()


def _pause_only_while_closed(before: Task, task: Task) -> Task:
    """Ends a pause for a closed issue or pull request once both are open. Any other pause outlasts their closing."""
    is_closed = [(lazy_text("reason.issue_closed"), not task.issue_open)]
    if pull := task.pull:
        is_closed.append((lazy_text("reason.pull_closed", number=pull.number), pull.state in ("closed", "not_found")))
    if before.pause and all(reason != before.pause for reason, _ in is_closed):
        return task.with_pause(before.pause, by_person=before.paused_by_person)
    if (task.pause, False) not in is_closed:
        return task
    return task.with_pause(next((reason for reason, closed in is_closed if closed), None))


def _apply_pull(task: Task, watched: Watched, pull: Pull, now: datetime) -> Task:
    """Records changes to the task's own pull request. What needs work comes separately, as PR feedback."""
    known = watched.pull
    if pull.state == "open" and pull.head_sha == watched.superseded and now < watched.head_since + HEAD_LAG:
        return sync_by(task, now + SYNC_AGAIN)
    if pull.state == "open" and pull.head_sha == task.kept != task.pushed:
        return task  # the task's own push, whose activity has not returned yet
    if pull.head_sha != known.head_sha:
        watched = watched.but(head_since=now)
    task = task.but(watched=watched.but(pull=pull))
    if pull.state == "open":
        task = fixes.follow_base(task, pull.base)
    if changes := _changes(known, pull):
        task = _tell(task, task.assignment.ref.repository, pull, changes, wakes=pull.state in ("closed", "not_found"))
    if pull.state == known.state or pull.state == "open":
        return task
    if pull.state == "merged":
        return task.interrupted()
    return task.with_pause(lazy_text("reason.pull_closed", number=pull.number)).interrupted()


def _apply_followed(task: Task, seen: Followed) -> Task:
    known = next((each for each in task.followed if each.is_open and each.same(seen)), None)
    if known is None or seen.pull is None:
        return task
    task = task.but(followed=tuple(seen if each is known else each for each in task.followed))
    changes = _changes(known.pull, seen.pull) if known.pull else describe(seen.pull)
    return _tell(task, seen.repository, seen.pull, changes, wakes=True) if changes else task


def follow(task: Task, following: WatchAnswer) -> Task:
    if new := following.followed:
        task = task.but(followed=(*(each for each in task.followed if not each.same(new)), new))
    return task.without_action().tell(following.answer)


def _tell(task: Task, repository: Repository, pull: Pull, changes: tuple[LazyText, ...], *, wakes: bool) -> Task:
    update = lazy_text(
        "model.pull_changed", repository=str(repository), number=pull.number, changes=changes, url=pull.url
    )
    task = task.tell(update, wakes=wakes, topic="pull_changed")
    old = [item.id for item in task.inbox if item.topic == "pull_changed"][:-PULL_CHANGES_KEPT]
    return task.but(inbox=tuple(item for item in task.inbox if item.id not in old))


def describe(pull: Pull) -> tuple[LazyText, ...]:
    if pull.state != "open":
        return (lazy_text(f"change.state.{pull.state}"),)
    names = ["draft" if pull.draft else "open", f"checks.{pull.checks}", pull.review and f"review.{pull.review}"]
    return tuple(lazy_text(f"change.{name}") for name in names if name)


def _changes(known: Pull, pull: Pull) -> tuple[LazyText, ...]:
    new_head = pull.head_sha != known.head_sha
    differences = {
        f"state.{pull.state}": pull.state != known.state,
        "head": new_head and pull.head_sha is not None,
        "draft" if pull.draft else "ready": pull.draft != known.draft,
        f"checks.{pull.checks}": pull.state == "open" and (pull.checks != known.checks or new_head),
        f"review.{pull.review or 'none'}": pull.state == "open" and pull.review != known.review,
    }
    return tuple(lazy_text(f"change.{name}") for name, differs in differences.items() if differs)


def subscriptions_of(task: Task) -> dict[Repository, Subscription]:
    """Returns a subscription for each repository that the task has ever followed. An empty one unsubscribes."""
    assignment, ref = task.assignment, task.assignment.ref
    own = [Followed(repository=ref.repository, number=task.pull.number, pull=task.pull)] if task.pull else []
    subscriptions = {}
    for repository in dict.fromkeys([ref.repository, *(each.repository for each in task.followed)]):
        live = [each for each in (*own, *task.followed) if each.repository == repository and each.is_open]
        # The task's own issue and pull request stay subscribed when closed, since either may be reopened.
        always = [ref.number, *(each.number for each in own)] if repository == ref.repository else []
        takes_commands = repository == ref.repository and repository.traits.has_threads
        subscriptions[repository] = Subscription(
            workflow_id=ref.workflow_id,
            numbers=() if task.ending else tuple(dict.fromkeys([*always, *(each.number for each in live)])),
            left=tuple(always) if task.ending else (),
            pulls={each.number: each.pull is None or each.pull.checks == "pending" for each in live},
            base=merge_checks.base_to_follow(task) if repository == ref.repository else None,
            command_watch=CommandWatch(since=assignment.started_at, path=assignment.path) if takes_commands else None,
        )
    return subscriptions
