"""Rules for fix rounds, each of which runs from PR feedback to the next push."""

from collections.abc import Iterable
from datetime import datetime

from a2d2.domain.task.followed_pulls import PrFeedback
from a2d2.domain.task.rules import handoffs
from a2d2.domain.task.state import Task, Wait
from a2d2.domain.text.lazy_text import LazyText, lazy_text
from a2d2.domain.value import Value

FEEDBACK_IDS_KEPT = 2000


class Refreshed(Value):
    """The state of the clone after it has taken in what people pushed."""

    kept: str
    base_commit: str
    pushed: str | None
    tree: str
    news: tuple[LazyText, ...] = ()
    conflicts: bool = False


def refresh(task: Task, refreshed: Refreshed) -> Task:
    task = task.but(
        kept=refreshed.kept, base_commit=refreshed.base_commit, pushed=refreshed.pushed, tree=refreshed.tree
    )
    task = task.but(settled=task.settled and not refreshed.conflicts)
    for news in refreshed.news:
        task = task.tell(news, wakes=False)
    return task


def collect_feedback(task: Task, pr_feedback: Iterable[PrFeedback], now: datetime) -> Task:
    """Collects PR feedback. All of it goes to the model together, once the first item is due."""
    fix = task.fix
    new = [each for each in pr_feedback if each.id not in fix.collected_ids]
    waiting = tuple(each for each in (*fix.pr_feedback, *new) if _still_applies(task, each))
    ready = any(each.due <= now for each in waiting)
    # Feedback that lapses before the model is given it may come back, as when a check is run again and fails again.
    lapsed = {each.id for each in (*fix.pr_feedback, *new)} - {each.id for each in waiting}
    collected_ids = tuple(id for id in (*fix.collected_ids, *(each.id for each in new)) if id not in lapsed)[
        -FEEDBACK_IDS_KEPT:
    ]
    task = task.but(fix=fix.but(pr_feedback=waiting, ready=ready, collected_ids=collected_ids))
    if any(each.kind == "review" for each in new):
        task = stop_asking(task)
    elif fix.asked and not waiting:
        task = stop_asking(task.but(fix=task.fix.but(asked=False)))
    return task.interrupted() if ready else task


def stop_asking(task: Task) -> Task:
    """Ends a wait for a person that fix rounds began, and no other."""
    if not (task.human_wait and task.human_wait.for_fixes):
        return task
    is_idle = task.conversation.idle and task.outstanding and not task.woken
    return task.awaiting_events() if is_idle else task.but(wait=None)


def _still_applies(task: Task, feedback_item: PrFeedback) -> bool:
    pull = task.pull
    if pull is None or feedback_item.head is None:
        return pull is None or pull.state != "merged" or feedback_item.kind == "conflict"
    return (
        pull.state == "open"
        and pull.head_sha == feedback_item.head
        and (feedback_item.kind != "ci" or pull.checks == "failure")
    )


def due(task: Task) -> datetime | None:
    return None if task.fix.ready else min((each.due for each in task.fix.pr_feedback), default=None)


def needs_permission(task: Task) -> bool:
    fix = task.fix
    return fix.tree is None and fix.rounds >= task.limits.max_fix_rounds and not fix.asked


def ask_permission(task: Task) -> Task:
    wait = Wait(on="human", reason=lazy_text("reason.fix_limit", rounds=task.fix.rounds), for_fixes=True)
    return task.but(wait=wait, fix=task.fix.but(asked=True))


def begin(task: Task, refreshed: Refreshed) -> Task:
    """Starts a fix round. Feedback that comes while a round is under way joins that round."""
    fix, task = task.fix, refresh(task, refreshed)
    if not (fix.pr_feedback or refreshed.conflicts):  # the feedback lapsed while the clone was refreshed
        return task
    rounds = fix.rounds + (fix.tree is None)
    tree = refreshed.tree if refreshed.conflicts else fix.tree or refreshed.tree  # conflict markers are no fix
    task = task.but(fix=fix.but(pr_feedback=(), ready=False, asked=False, rounds=rounds, tree=tree))
    for feedback_item in fix.pr_feedback:
        task = task.tell(feedback_item.text)
    task = task.tell(lazy_text("model.fix_round"))
    return task if task.stage.edits or not task.editing else handoffs.begin(task, "fix", stage=task.editing)


def end(task: Task, *, changed: bool) -> Task:
    if task.fix.tree is None:
        return task
    task = task.but(fix=task.fix.but(tree=None))
    wait = Wait(on="human", reason=lazy_text("reason.fix_unchanged"), for_fixes=True)
    return task if changed else task.but(wait=wait)
