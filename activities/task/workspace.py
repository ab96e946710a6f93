"""Creates a task's clone, keeps or stashes its changes after each stage, and cleans up when the task ends."""

import asyncio
from contextlib import suppress

from a2d2.activities.agent.calls import close_calls
from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.building import open_builder
from a2d2.activities.environment.installing import install
from a2d2.activities.registry import register
from a2d2.activities.task.handoff import create_conversation, open_conversation
from a2d2.adapters.git.workspace import Workspace, remove_workspace
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.domain.errors import NotFound
from a2d2.domain.task.rules.switches import Settled
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text, listing


@register("set_up")
async def set_up(task: Task) -> str:
    """Creates the clone and the first conversation. Returns the work tree's fingerprint."""
    ctx = ActivityContext(task)
    await ctx.workspace.create(task.base_commit)
    # An adopted pull request's files arrive only afterwards, since set-up may run here, with network.
    await supply_environment(ActivityContext(task.but(kept=task.base_commit)), ctx.workspace)
    if task.assignment.adopted:
        await ctx.workspace.check_out(task.kept)
    create_conversation(ctx, task.conversation.number, task.stage.role)
    await open_conversation(ctx, handoff_text=None)
    ctx.focus.prune()
    return await ctx.workspace.fingerprint()


async def supply_environment(ctx: ActivityContext, workspace: Workspace) -> None:
    """Installs the task's environment in a workspace. A task that has none yet gets it before its next turn."""
    if environment := ctx.task.environment:
        with open_builder(ctx) as builder:
            await install(ctx, builder, environment, workspace)


@register("settle_stage")
async def settle_stage(task: Task) -> Settled:
    return await settle(ActivityContext(task))


async def settle(ctx: ActivityContext) -> Settled:
    """Keeps what an editing stage wrote, and stashes what any other did."""
    task = ctx.task
    await StandingSandbox(ctx.sandbox).stop()  # a background command could write to the tree meanwhile
    if task.stage.edits:
        message = ctx.word("model.kept", stage=task.stage.name)  # never pushed: a delivery makes its own commit
        return Settled(kept=await ctx.workspace.keep(task.kept, message, signoff=ctx.settings.workspace.signoff))
    stashed = await ctx.workspace.stash(task.kept, f"{task.times_settled + 1}-{task.stage.name}")
    if stashed is None:
        return Settled(kept=task.kept)
    explanation = lazy_text("model.set_aside", stage=task.stage.name, git_ref=stashed.ref, files=listing(stashed.files))
    return Settled(kept=task.kept, stashed=explanation)


@register("wind_up", needs_clone=False)
async def clean_up(task: Task) -> LazyText | None:
    """Stops the sandbox, and removes a done task's clone. If unpushed work keeps the clone, returns where that is."""
    ctx = ActivityContext(task)
    if task.set_up:
        # Taking the conversation first means that a turn which has not seen the end yet can start nothing more.
        close_calls(ctx.transcript(), ctx.word)
    await ctx.workspace.stop()
    for checkout in ctx.home.workspaces.glob(f"{ctx.assignment.id}-check-*"):  # left by a worker that was killed
        await asyncio.to_thread(remove_workspace, checkout)
    if not (task.ending and task.ending.state == "done"):
        return None
    with suppress(NotFound):  # an earlier attempt has removed it
        if refs := await ctx.workspace.unpushed_stashes():
            return lazy_text("unpushed", git_refs=listing(refs))
        # No second pull request follows an adopted one, so what its merge has overtaken stays in the clone.
        if task.assignment.adopted and task.set_up and (files := await ctx.workspace.unpushed(task.pushed)):
            return lazy_text("unpushed_files", files=listing(files))
    await ctx.workspace.remove()
    return None
