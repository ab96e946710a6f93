"""Brings the clone up to date with what people have pushed."""

from collections.abc import Iterator

from a2d2.activities.context import ActivityContext
from a2d2.activities.registry import register
from a2d2.adapters.git.syncing import Synced
from a2d2.domain.task.rules import environments
from a2d2.domain.task.rules.fixes import Refreshed
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text, listing


@register("refresh_clone")
async def refresh_clone(task: Task) -> Refreshed:
    """Updates the clone and leaves conflicts in it. It runs only in a stage that edits, which can resolve them."""
    return await refresh(ActivityContext(task), leave_conflicts=True)


async def refresh(ctx: ActivityContext, *, leave_conflicts: bool, take_base: bool = False) -> Refreshed:
    task = ctx.task
    async with ctx.forge() as forge:
        base, branch = await ctx.fetch(forge)
    synced = await ctx.workspace.sync(
        task.kept,
        base_commit=task.base_commit,
        pushed=task.pushed,
        branch_tip=branch,
        base_tip=base,
        take_base=take_base or environments.base_fails(task),  # it may have been fixed
        leave_conflicts=leave_conflicts,
        signoff=ctx.settings.workspace.signoff,
    )
    taken_in = branch is not None and await ctx.bare.contains(synced.kept, branch)
    return Refreshed(
        kept=synced.kept,
        base_commit=synced.base_commit,
        pushed=branch if taken_in and task.pushed else task.pushed,
        tree=await ctx.workspace.fingerprint(),
        news=tuple(_messages_for_model(synced, leave_conflicts)),
        conflicts=bool(synced.conflicts),
    )


def _messages_for_model(synced: Synced, leave_conflicts: bool) -> Iterator[LazyText]:
    if synced.adopted:
        yield lazy_text("model.branch_adopted")
    if synced.saved_as:
        yield lazy_text("model.unpushed_saved", git_ref=synced.saved_as)
    if synced.theirs:
        yield lazy_text("model.commits_taken", commits=listing(synced.theirs))
    if synced.conflicts and leave_conflicts:
        yield lazy_text("model.conflicts", files=listing(synced.conflicts))
