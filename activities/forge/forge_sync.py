"""Reads a snapshot of a task's issue and pull requests, and subscribes the task to the watches that wake it."""

from datetime import UTC, datetime, timedelta
from itertools import chain

from temporalio import activity

from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.ci_failures import CiFailures, find_ci_failures, find_merge_queue_failures
from a2d2.activities.forge.duplicates import find_closer
from a2d2.activities.forge.lessons import note_writers_reviews
from a2d2.activities.forge.merges import merge_to_watch
from a2d2.activities.forge.pr_feedback import find_bot_findings, find_kept_feedback, find_pr_feedback, new_reviews
from a2d2.activities.forge.thread import addressing_in, read_new_comments, save_thread
from a2d2.activities.registry import register
from a2d2.activities.task.merge_check import see_base
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.temporal.runs import tell_watch
from a2d2.domain.errors import Forbidden
from a2d2.domain.forge.pulls import Pull
from a2d2.domain.names import SUBSCRIBE
from a2d2.domain.task.followed_pulls import Followed
from a2d2.domain.task.rules.forge_sync import ForgeSnapshot, subscriptions_of
from a2d2.domain.task.state import Task

COMMENTS_PER_SYNC = 5
"""Keeps a snapshot within the size of a payload. The rest come with the next sync."""


@register("subscribe", needs_clone=False)
async def subscribe(task: Task) -> None:
    for repository, subscription in subscriptions_of(task).items():
        merge = merge_to_watch(task) if repository == task.assignment.ref.repository else None
        await tell_watch(
            activity.client(), repository, SUBSCRIBE, subscription.but(merge=merge), machine=task.assignment.machine
        )


@register("look", needs_clone=False)
async def read_forge(task: Task) -> ForgeSnapshot:
    ctx, number = ActivityContext(task), task.assignment.ref.number
    async with ctx.forge() as forge:
        # The issue first: a merge closes it, and that must not be seen without the merge.
        issue = await forge.issue(number, or_pull=task.assignment.adopted)
        pull, checks_due = await _own_pull(ctx, forge)
        closer = None if issue.is_open or issue.is_pull else await find_closer(ctx, forge, pull)
        threads = {number: await forge.comments(number)}
        if pull and pull.state != "not_found" and not issue.is_pull:
            threads[pull.number] = await forge.comments(pull.number)
        await save_thread(ctx, forge, issue, threads[number])
        addressing = await addressing_in(forge, ctx.repository, chain(*threads.values()))
        new_comments, read_up_to, more = await read_new_comments(
            ctx, forge, issue, threads, addressing, COMMENTS_PER_SYNC
        )
        ci, queue, pr_feedback, kept_feedback = CiFailures(), CiFailures(), [], []
        base, days = None, ctx.settings.watch.remind_after_days
        if pull and pull.state == "open":
            ci = await find_ci_failures(ctx, forge, pull)
            queue = await find_merge_queue_failures(ctx, forge, pull)
            feedback, base = await forge.feedback(pull.number), await see_base(ctx, forge, pull)
            reviews = await new_reviews(ctx, forge, feedback)
            pr_feedback = await find_pr_feedback(ctx, forge, pull, threads[pull.number], reviews, addressing)
            pr_feedback += find_bot_findings(ctx, feedback)
            kept_feedback = await find_kept_feedback(ctx, forge, pull, reviews, addressing)
            note_writers_reviews(ctx, pr_feedback, kept_feedback, reviews)
    return ForgeSnapshot(
        title=issue.title,
        issue_open=issue.is_open or issue.is_pull,
        closer=closer,
        pull=pull,
        followed=tuple([await _reread(ctx, each) for each in task.followed if each.is_open]),
        new_comments=new_comments,
        read_up_to=read_up_to,
        pr_feedback=(*ci.feedback, *queue.feedback, *pr_feedback),
        kept_feedback=tuple(kept_feedback),
        lifts_pauses=True,
        base_failures=ci.on_base_too,
        base=base,
        remind_after=timedelta(days=days) if days and pull else None,
        sync_at=datetime.now(UTC) if more else checks_due or ci.read_again_at or queue.read_again_at,
    )


async def read_followed(ctx: ActivityContext, followed: Followed) -> Followed:
    async with ctx.forge_for(followed.repository) as forge:
        return followed.but(pull=await forge.pull(followed.number))


async def _reread(ctx: ActivityContext, followed: Followed) -> Followed:
    """Reads a followed pull request. One that the token may no longer read must not fail the whole sync."""
    try:
        return await read_followed(ctx, followed)
    except Forbidden:
        url = followed.pull.url if followed.pull else ""
        return followed.but(pull=Pull(number=followed.number, url=url, state="not_found"))


async def _own_pull(ctx: ActivityContext, forge: Forge) -> tuple[Pull | None, datetime | None]:
    """Returns the task's pull request and, while it has no checks yet, the time at which to stop expecting any."""
    if (watched := ctx.task.watched) is None:
        return None, None
    pull, now = await forge.pull(watched.pull.number), datetime.now(UTC)
    if pull.state != "open" or pull.checks != "pending" or (pull.head_sha and await forge.checks(pull.head_sha)):
        return pull, None
    since = watched.head_since if pull.head_sha == watched.pull.head_sha else now
    due = since + timedelta(seconds=ctx.settings.watch.no_checks_after_seconds)
    return (pull.but(checks="none"), None) if due <= now else (pull, due)
