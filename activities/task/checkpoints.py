"""Saving what only a task's machine has, and restoring it on the machine that takes the task over."""

import asyncio
import logging
from contextlib import suppress

from a2d2.activities.context import Desk
from a2d2.activities.task.preflight import Applicant
from a2d2.activities.task.workspace import supply_environment
from a2d2.adapters.git.packing import Packed
from a2d2.adapters.git.workspace import open_workspace
from a2d2.adapters.journal.checkpoints import Checkpoints
from a2d2.domain.errors import Fault, NotFound
from a2d2.domain.task.assignment import Application
from a2d2.domain.task.machines import Checkpoint
from a2d2.domain.task.state import Task

logger = logging.getLogger(__name__)


async def save(desk: Desk) -> None:
    task, checkpoints = desk.task, Checkpoints(desk.journal, desk.assignment.id)
    documents = desk.documents.of_task(desk.assignment)
    last = checkpoints.latest() or Checkpoint(conversation=task.conversation_id, turn=0, documents={})
    checkpoint, bundle = last.but(documents=documents), None
    with suppress(NotFound):  # it has no clone yet
        packed = await _pack(desk, last)
        if packed.whole:
            checkpoint = checkpoint.but(conversation=task.conversation_id, turn=task.conversation.turn)
        if (bundle := packed.bundle) is not None:
            checkpoint = checkpoint.but(clone=packed.state, patch=packed.patch)
    if checkpoint != last:
        await asyncio.to_thread(checkpoints.save, checkpoint, bundle)


async def _pack(desk: Desk, last: Checkpoint) -> Packed:
    try:
        return await desk.workspace.pack(desk.task.base_commit, unless=last.clone, whole=True)
    except Fault as fault:  # only the model can mend its work tree, so that must not stop its turns
        logger.warning("The checkpoint of %s holds only its commits: %s", desk.assignment.ref, fault)
        return await desk.workspace.pack(desk.task.base_commit, unless=last.clone, whole=False)


def retire(desk: Desk) -> None:
    """Of a task that is over, only the patch is still read."""
    checkpoints = Checkpoints(desk.journal, desk.assignment.id)
    if last := checkpoints.latest():
        checkpoints.save(last.but(clone=None, documents={}), b"")


async def restore_documents(task: Task) -> None:
    """With the project's settings, which this machine may never have read."""
    desk = Desk(task)
    async with desk.forge() as forge:
        applicant = Applicant(Application(ref=desk.assignment.ref, path=desk.assignment.path))
        await applicant.fetch_base(await forge.remote(), (await forge.facts()).default_branch)
        await desk.fetch(forge)
    if checkpoint := Checkpoints(desk.journal, desk.assignment.id).latest():
        desk.documents.restore(checkpoint.documents)


async def restore_clone(task: Task) -> None:
    desk = Desk(task)
    checkpoints = Checkpoints(desk.journal, desk.assignment.id)
    workspace = open_workspace(desk.home, desk.settings, desk.assignment)
    await workspace.remove()  # the task may have been here before
    if (checkpoint := checkpoints.latest()) and checkpoint.clone:
        await workspace.restore(checkpoint.clone, await asyncio.to_thread(checkpoints.bundle))
        await supply_environment(desk, workspace)
