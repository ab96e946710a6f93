"""Brings the clone up to date with what people have pushed."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.manifests import void_approval_after_push
from a2d2.activities.forge.branches import fetch_branches
from a2d2.activities.forge.pull_text import word_pull_text
from a2d2.activities.registry import register
from a2d2.adapters.git.branch_point import branch_point
from a2d2.adapters.git.syncing import Synced
from a2d2.domain.errors import Problem
from a2d2.domain.task.rules import environments
from a2d2.domain.task.rules.fixes import Refreshed
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text, listing
from a2d2.domain.text.sanitize_input import fence

FETCH_SECONDS = 15


@register("refresh_clone")
async def refresh_clone(task: Task) -> Refreshed:
    """Updates the clone for a fix round, and leaves conflicts in it for the stage that edits to resolve."""
    ctx = ActivityContext(task)
    merge_fails = any(each.kind == "merge_check" for each in task.fix.pr_feedback)  # the model must be able to see that
    refreshed = await refresh(ctx, leave_conflicts=True, take_base=merge_fails)
    return refreshed.but(pull_text=await word_pull_text(ctx))


async def show_latest_base(ctx: ActivityContext) -> None:
    """Updates `origin/<base>` in the clone, for a person's request to merge it. The turn goes on if that fails."""
    with suppress(Problem, TimeoutError):
        async with asyncio.timeout(FETCH_SECONDS), ctx.forge() as forge:
            fetched = await fetch_branches(ctx, forge)
        if fetched.base == ctx.assignment.base:
            await ctx.workspace.show_base(fetched.base_tip)


async def refresh(ctx: ActivityContext, *, leave_conflicts: bool, take_base: bool = False) -> Refreshed:
    task = ctx.task
    async with ctx.forge() as forge:
        base, base_tip, branch_tip = await fetch_branches(ctx, forge)
    void_approval_after_push(ctx, branch_tip)
    workspace = ActivityContext(task.with_base(base)).workspace
    # Without the base, the next pull request would repeat one that was squashed into it.
    after_merge = task.merged is not None and task.pushed is None
    synced = await workspace.sync(
        task.kept,
        base_commit=task.base_commit,
        pushed=task.pushed,
        branch_tip=branch_tip,
        base_tip=base_tip,
        take_base=take_base or after_merge or environments.base_fails(task),  # a failing base may have been fixed
        leave_conflicts=leave_conflicts,
        signoff=ctx.settings.workspace.signoff,
    )
    taken_in = branch_tip is not None and await ctx.bare.contains(synced.kept, branch_tip)
    trusted = await branch_point(ctx.bare, synced.kept, base_tip) if task.assignment.adopted else synced.base_commit
    return Refreshed(
        kept=synced.kept,
        base=base,
        base_commit=trusted or task.base_commit,
        pushed=branch_tip if taken_in and task.pushed else task.pushed,
        tree=await workspace.fingerprint(),
        news=tuple(_messages_for_model(ctx, synced, leave_conflicts)),
        conflicts=bool(synced.conflicts),
        stashed=synced.saved_as is not None,
    )


def _messages_for_model(ctx: ActivityContext, synced: Synced, leave_conflicts: bool) -> Iterator[LazyText]:
    if synced.adopted:
        yield lazy_text("model.branch_adopted")
    if synced.saved_as:
        yield lazy_text("model.unpushed_saved", git_ref=synced.saved_as)
    if synced.theirs:
        commits = listing(synced.theirs)
        if ctx.assignment.adopted:  # not only writers push to its branch
            commits = fence(ctx.word.fill(commits), ctx.word("model.commits_by"))
        yield lazy_text("model.commits_taken", commits=commits)
    if synced.conflicts and leave_conflicts:
        yield lazy_text("model.conflicts", files=listing(synced.conflicts))
