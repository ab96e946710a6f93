"""Saves a task's clone and documents, and restores them on the machine that takes the task over."""

import asyncio
import logging
from contextlib import suppress

from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.branches import fetch_branches
from a2d2.activities.task.preflight import Preflight
from a2d2.activities.task.workspace import supply_environment
from a2d2.adapters.git.packing import Packed
from a2d2.adapters.git.workspace import open_workspace
from a2d2.adapters.journal.checkpoints import Checkpoints
from a2d2.domain.errors import Fault, NotFound
from a2d2.domain.task.assignment import StartRequest
from a2d2.domain.task.machines import Checkpoint
from a2d2.domain.task.state import Task

logger = logging.getLogger(__name__)


async def save(ctx: ActivityContext) -> None:
    task, checkpoints = ctx.task, Checkpoints(ctx.journal, ctx.assignment.id)
    documents = ctx.documents.of_task(ctx.assignment)
    last = checkpoints.latest() or Checkpoint(conversation=task.conversation_id, turn=0, documents={})
    checkpoint, bundle = last.but(documents=documents), None
    with suppress(NotFound):  # it has no clone yet
        packed = await _pack(ctx, last)
        if packed.whole:
            checkpoint = checkpoint.but(conversation=task.conversation_id, turn=task.conversation.turn)
        if (bundle := packed.bundle) is not None:
            checkpoint = checkpoint.but(clone=packed.description, patch=packed.patch)
    if checkpoint != last:
        await asyncio.to_thread(checkpoints.save, checkpoint, bundle)


async def _pack(ctx: ActivityContext, last: Checkpoint) -> Packed:
    try:
        return await ctx.workspace.pack(ctx.task.base_commit, unless=last.clone, whole=True)
    except Fault as fault:  # only the model can fix its work tree, so that must not stop its turns
        logger.warning("The checkpoint of %s holds only its commits: %s", ctx.assignment.ref, fault)
        return await ctx.workspace.pack(ctx.task.base_commit, unless=last.clone, whole=False)


def retire(ctx: ActivityContext) -> None:
    """Drops all of a finished task's checkpoint but the patch, which is still read."""
    checkpoints = Checkpoints(ctx.journal, ctx.assignment.id)
    if last := checkpoints.latest():
        checkpoints.save(last.but(clone=None, documents={}), b"")


async def restore_documents(task: Task) -> None:
    """Restores the task's documents, and the project's settings, which this machine may never have read."""
    ctx = ActivityContext(task)
    async with ctx.forge() as forge:
        preflight = Preflight(StartRequest(ref=ctx.assignment.ref, path=ctx.assignment.path))
        await preflight.fetch_base(await forge.remote(), (await forge.facts()).default_branch)
        await fetch_branches(ctx, forge)
    if checkpoint := Checkpoints(ctx.journal, ctx.assignment.id).latest():
        ctx.documents.restore(checkpoint.documents)


async def restore_clone(task: Task) -> None:
    ctx = ActivityContext(task)
    checkpoints = Checkpoints(ctx.journal, ctx.assignment.id)
    workspace = open_workspace(ctx.home, ctx.settings, ctx.assignment)
    await workspace.remove()  # the task may have been here before
    if (checkpoint := checkpoints.latest()) and checkpoint.clone:
        await workspace.restore(checkpoint.clone, await asyncio.to_thread(checkpoints.bundle))
        await supply_environment(ctx, workspace)
