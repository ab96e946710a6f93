"""Decides when the check runs on the merge of a waiting pull request with its base, and applies the result."""

from datetime import datetime, timedelta

from a2d2.domain.failures import Failure
from a2d2.domain.forge.watches import BranchTip
from a2d2.domain.task.followed_pulls import MergeCheck, MergeResult, PrFeedback
from a2d2.domain.task.rules import fixes
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text
from a2d2.domain.value import Value


class SeenBase(Value):
    """Where a forge sync found the pull request's base."""

    tip: str
    period: timedelta
    """The least time between two checks of the merge."""


class MergeChecked(Value):
    result: MergeResult
    news: LazyText | None = None
    """For the model, if something fails that it has not been told of."""


def see_base(task: Task, base: SeenBase | None, now: datetime) -> Task:
    """`base` is None if there is no open pull request, no check, or the settings turn this off."""
    if base is None:
        return task.but(merge_check=None) if task.merge_check else task
    check = task.merge_check or MergeCheck(base_tip=base.tip)
    next_at = check.ran_at + base.period if check.ran_at else now
    task = task.but(merge_check=check.but(base_tip=base.tip, due=False))
    if not _is_unchecked(task):
        return task
    if next_at > now:
        return task.but(sync_at=min(next_at, task.sync_at or next_at))
    return task.but(merge_check=check.but(base_tip=base.tip, due=True))


def _is_unchecked(task: Task) -> bool:
    check, result = task.merge_check, latest_result(task)
    if check is None or task.open_pull is None:
        return False
    return check.base_tip not in (task.base_commit, result and result.base)


def latest_result(task: Task) -> MergeResult | None:
    """The latest result for the pull request's present head."""
    result, pull = task.merge_check and task.merge_check.result, task.open_pull
    return result if result and pull and result.head == pull.head_sha else None


def base_to_follow(task: Task) -> BranchTip | None:
    """Returns the base that the watch is to report a move of. Once it has moved, further moves wake nobody."""
    if task.merge_check is None or task.open_pull is None or task.ending or _is_unchecked(task):
        return None
    return BranchTip(branch=task.assignment.base, commit=task.merge_check.base_tip)


def is_due(task: Task) -> bool:
    is_waiting = task.wait and not task.sandbox_up and not task.fix.pr_feedback and task.fix.tree is None
    return bool(is_waiting and task.merge_check and task.merge_check.due and _is_unchecked(task))


def checked(task: Task, checked: MergeChecked, now: datetime) -> Task:
    result, task = checked.result, put_off(task, now)
    if task.merge_check is None:
        return task
    task = task.but(merge_check=task.merge_check.but(base_tip=result.base, result=result))
    if checked.news is None:
        return task
    id = f"merge-check/{result.head}/{result.base}"
    feedback = PrFeedback(id=id, kind="merge_check", head=result.head, due=now, text=checked.news)
    return fixes.collect_feedback(task, [feedback], now)


def failed(task: Task, failure: Failure, now: datetime) -> Task:
    """Records that the check could not run. That stops nothing, and it is tried again after the period."""
    task, pull, known = put_off(task, now), task.open_pull, latest_result(task)
    if task.merge_check is None or pull is None or pull.head_sha is None:
        return task
    result = MergeResult(
        head=pull.head_sha,
        base="",
        outcome="unknown",
        text=lazy_text("merge_check.not_run", cause=failure.message),
        failures=known.failures if known else (),
    )
    return task.but(merge_check=task.merge_check.but(result=result))


def put_off(task: Task, now: datetime) -> Task:
    """Begins the period in which no check runs. The forge sync that follows plans the next, and finds a conflict."""
    if task.merge_check is None:
        return task
    return task.but(merge_check=task.merge_check.but(due=False, ran_at=now), sync_at=now)
