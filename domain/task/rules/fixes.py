"""Rules for fix rounds, each of which runs from PR feedback to the next push."""

from collections.abc import Iterable
from datetime import datetime

from a2d2.domain.task.followed_pulls import BaseFailures, PrFeedback
from a2d2.domain.task.notifications import Notification
from a2d2.domain.task.requests import Delivery, Installation
from a2d2.domain.task.rules import handoffs
from a2d2.domain.task.state import Task, Wait
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text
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
    stashed: bool = False
    """Whether unpushed work was stashed, because a person has rewritten the branch."""
    base: str | None = None
    """The base branch, under its present name."""
    pull_text: LazyText | None = None
    """For a fix round, the pull request's title and description as they now stand."""


class Replied(Value):
    """The model's reply to an inline comment is posted."""

    comment: int


def refresh(task: Task, refreshed: Refreshed) -> Task:
    task = task.but(
        kept=refreshed.kept, base_commit=refreshed.base_commit, pushed=refreshed.pushed, tree=refreshed.tree
    )
    task = follow_base(task, refreshed.base).but(settled=task.settled and not refreshed.conflicts)
    for news in refreshed.news:
        task = task.tell(news, wakes=False)
    return task


def follow_base(task: Task, branch: str | None) -> Task:
    """Makes the branch the task's base, after a rename or a change of the pull request's target."""
    if not branch or branch == task.assignment.base:
        return task
    news = lazy_text("model.base_changed", old=task.assignment.base, base=branch)
    return task.with_base(branch).tell(news, wakes=False)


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
    # A writer's feedback allows a round past the limit. A member's or a bot's does not.
    if any(each.kind == "review" and not (each.by_member and fix.asked) for each in new):
        task = stop_asking(task)
    elif fix.asked and not waiting:
        task = stop_asking(task.but(fix=task.fix.but(asked=False)))
    return task.interrupted() if ready else task


def explain_base_failures(task: Task, failures: BaseFailures | None) -> Task:
    """Says on the pull request, once for each commit, why its red CI starts no round."""
    pull = task.open_pull
    if failures is None or pull is None or (id := f"base-ci/{failures.head}") in task.fix.collected_ids:
        return task
    text = lazy_text("comment.base_fails_too", checks=failures.checks, base=task.assignment.base)
    task = task.but(fix=task.fix.but(collected_ids=(*task.fix.collected_ids, id)))
    return task.queue_notification(Notification(id=id, kind="response", text=text, thread=pull.number))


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
    kinds = {each.kind for each in fix.pr_feedback} | ({"conflict"} if refreshed.conflicts else set())
    for_ci = kinds == {"ci"} and (fix.tree is None or fix.for_ci)
    for_bots = kinds == {"bot"} and (fix.tree is None or fix.for_bots)
    task = task.but(fix=task.fix.but(pr_feedback=(), ready=False, asked=False, rounds=rounds, tree=tree))
    task = task.but(fix=task.fix.but(for_ci=for_ci, for_bots=for_bots))
    task = task.but(inbox=tuple(item for item in task.inbox if item.topic != "delivered"))
    for each in fix.pr_feedback:
        task = task.tell(each.text, topic="writer" if each.kind == "review" else None)
    if refreshed.pull_text:
        task = task.tell(refreshed.pull_text)
    task = task.tell(lazy_text("model.fix_round"), topic="fix_round")
    if task.assignment.adopted:
        task = task.but(pending_actions=(*task.pending_actions, Installation()))
    if task.stage.edits or not task.editing:
        return task
    if not task.rules_version:
        return handoffs.begin(task, "fix", stage=task.editing)
    return handoffs.begin_with(task, None, task.editing, "fix")  # the pull request says all that a handoff would


def needs_answer(task: Task) -> bool:
    """Whether a turn belongs to a fix round."""
    return task.fix.tree is not None


def with_answer(task: Task, words: Stored | None) -> Task:
    return task.but(fix=task.fix.but(answer=words)) if words else task


def is_unchanged(task: Task) -> bool:
    """Whether a round is under way in which the model has spoken and changed no file."""
    return task.fix.answer is not None and task.fix.tree is not None and task.tree == task.fix.tree


def replied(task: Task, result: Replied | LazyText) -> Task:
    """Tells the model of its reply to an inline comment. One posted along with a delivery is not worth a turn."""
    if isinstance(result, LazyText):
        return task.without_action().tell(result)
    delivers = any(isinstance(action, Delivery) for action in task.pending_actions)
    return task.without_action().tell(lazy_text("model.replied", comment=result.comment), wakes=not delivers)


def pushed(task: Task) -> Task:
    """Ends the round, unless its delivery had nothing new. The model then has a turn in which to say why."""
    if task.kept == task.pushed and task.fix.tree is not None and task.fix.answer is not None:
        return task.but(fix=task.fix.but(tree=task.tree))
    return end(task, changed=task.kept != task.pushed)


def end(task: Task, *, changed: bool, reason: LazyText | None = None) -> Task:
    """Ends the round. One that changed nothing waits for a person, unless it only declined what bots found."""
    fix = task.fix
    if fix.tree is None:
        return task
    task = task.but(fix=fix.but(tree=None, changed=changed))
    if changed:
        return task
    if fix.for_bots and reason is None and task.open_pull:
        return post_answer(task).awaiting_events()
    # A round in a history of 0.1.0 has no answer, and its wait must replay as one that CI did not end.
    for_ci = fix.for_ci and fix.answer is not None
    wait = Wait(on="human", reason=reason or lazy_text("reason.fix_unchanged"), for_fixes=True, for_ci=for_ci)
    return stop_waiting_if_green(post_answer(task).but(wait=wait))


def post_answer(task: Task) -> Task:
    """Posts the model's answer on the pull request, once its round has ended."""
    fix, pull = task.fix, task.pull
    if fix.answer is None or fix.tree is not None or pull is None:
        return task
    key = "comment.fix_pushed" if fix.changed else "comment.fix_unchanged"
    text = lazy_text(key, answer=fix.answer, round=fix.rounds, commit=(task.pushed or "")[:10])
    answer = Notification(id=f"round/{fix.rounds}", kind="response", text=text, thread=pull.number)
    return task.but(fix=fix.but(answer=None)).queue_notification(answer)


def stop_waiting_if_green(task: Task) -> Task:
    """Ends a wait for a person that red CI began, once CI has passed."""
    if not (task.human_wait and task.human_wait.for_ci and task.open_pull and task.open_pull.checks == "success"):
        return task
    return task.but(wait=None) if task.woken else task.awaiting_events()
