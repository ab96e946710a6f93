"""Rules for delivering a pull request: commit the work tree, take in what people pushed, check, push."""

from datetime import datetime

from a2d2.domain.forge.pulls import Pull
from a2d2.domain.task.followed_pulls import PrFeedback, Watched
from a2d2.domain.task.requests import Delivery
from a2d2.domain.task.rules import fixes
from a2d2.domain.task.rules.switches import Settled, settle
from a2d2.domain.task.state import Review, Task
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text
from a2d2.domain.value import Value

CI_FOLDERS = (".github/workflows/", ".github/actions/", ".gitea/workflows/", ".forgejo/workflows/")


class Readied(Value):
    settled: Settled | None = None
    refusal: LazyText | None = None


class Compared(Value):
    """The kept commit, once it holds what people have pushed."""

    refreshed: fixes.Refreshed
    changed: bool
    ci_changes: Stored | None = None


class Checked(Value):
    command: str | None
    refusal: LazyText | None = None
    failed: LazyText | None = None
    """What the pull request says of a check that fails on the base too."""
    review: Review | None = None
    """What a person must approve before the delivery goes on."""
    environment_stale: bool = False
    """True if nothing was checked, because the environment must be made first."""


def readied(task: Task, result: Readied) -> Task:
    task = settle(task, result.settled) if result.settled else task
    return _go_on(task, task.action(Delivery).but(step="sync"), result.refusal)


def compared(task: Task, result: Compared, now: datetime) -> Task:
    task = fixes.refresh(task, result.refreshed)
    if result.refreshed.conflicts:
        conflict = PrFeedback(
            id=f"diverged/{task.times_settled}", kind="conflict", due=now, text=lazy_text("model.diverged")
        )
        return fixes.collect_feedback(task.without_action(), [conflict], now)
    delivery = task.action(Delivery).but(step="check", ci_changes=result.ci_changes)
    return _go_on(task, delivery, None if result.changed else lazy_text("model.no_change"))


def checked(task: Task, result: Checked) -> Task:
    delivery = task.action(Delivery).but(check=result.command, check_failed=result.failed)
    if result.environment_stale:
        return task.but(environment_stale=True)
    if result.review and not task.unread:
        return task.with_action(delivery).with_review(result.review)
    return _go_on(task, delivery.but(step="review" if delivery.ci_changes else "push"), result.refusal)


def propose(task: Task) -> Task:
    """Opens the review of the changes to CI files, if there are any."""
    delivery = task.action(Delivery)
    if delivery.ci_changes is None:
        return task.with_action(delivery.but(step="push"))
    return task.with_review(Review(id="", subject="ci", text=delivery.ci_changes))


def is_ci_file(path: str) -> bool:
    return path.lower().startswith(CI_FOLDERS)


def _go_on(task: Task, delivery: Delivery, refusal: LazyText | None) -> Task:
    refusal = refusal or (lazy_text("model.overtaken") if task.unread else None)  # it may say not to push yet
    return task.without_action().tell(refusal) if refusal else task.with_action(delivery)


def pushed(task: Task, pull: Pull | None, now: datetime) -> Task:
    """Records the result of a push. `pull` is None if somebody else pushed first."""
    delivery = task.action(Delivery)
    if pull is None:
        return task.with_action(delivery.but(step="sync")).but(sync_at=now)
    task = fixes.end(task, changed=task.kept != task.pushed)
    before = task.watched if task.watched and task.watched.pull.number == pull.number else None
    if before and before.pull.head_sha == task.kept:
        watched = before.but(summary=delivery.body)
    else:
        # So soon after a push, the checks that the forge reports are still those of the previous commit.
        pull = pull.but(head_sha=task.kept, checks="pending")
        superseded = before.pull.head_sha if before else None
        watched = Watched(pull=pull, summary=delivery.body, head_since=now, superseded=superseded)
    news = lazy_text("model.pull_updated" if before else "model.pull_opened", number=pull.number, url=pull.url)
    return task.without_action().but(pushed=task.kept, watched=watched, sync_at=now).tell(news)
