"""The clone's life: set up at the start, settled at the end of each stage, and wound up with the task."""

import asyncio

from temporalio import activity

from a2d2.activities.agent.calls import close_calls
from a2d2.activities.context import Desk
from a2d2.activities.environment.building import open_builder
from a2d2.activities.environment.installing import install
from a2d2.activities.task.handoff import create_conversation, open_conversation
from a2d2.adapters.git.workspace import Workspace, remove_workspace
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.domain.task.rules.switches import Settled
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import listing, phrase
from a2d2.domain.text.sanitize_output import defuse_plain


@activity.defn(name="set_up")
async def set_up(task: Task) -> str:
    """Returns the work tree's fingerprint."""
    desk = Desk(task)
    await desk.workspace.create(task.base_commit)
    await supply_environment(desk, desk.workspace)
    create_conversation(desk, task.conversation.number, task.stage.role)
    open_conversation(desk, handoff=None)
    desk.focus.prune()
    return await desk.workspace.fingerprint()


async def supply_environment(desk: Desk, workspace: Workspace) -> None:
    """A task that has none yet gets it before its next turn."""
    if environment := desk.task.environment:
        with open_builder(desk) as builder:
            await install(desk, builder, environment, workspace)


@activity.defn(name="settle_stage")
async def settle_stage(task: Task) -> Settled:
    return await settle(Desk(task), task.title)


async def settle(desk: Desk, message: str) -> Settled:
    """Keeps what an editing stage wrote, and sets aside what any other did."""
    task = desk.task
    await StandingSandbox(desk.sandbox).stop()  # a background command could write to the tree meanwhile
    if task.stage.edits:
        message = defuse_plain(desk.redact(message))
        return Settled(kept=await desk.workspace.keep(task.kept, message, signoff=desk.settings.workspace.signoff))
    aside = await desk.workspace.set_aside(task.kept, f"{task.stages_left + 1}-{task.stage.name}")
    if aside is None:
        return Settled(kept=task.kept)
    notice = phrase("model.set_aside", stage=task.stage.name, git_ref=aside.ref, files=listing(aside.files))
    return Settled(kept=task.kept, aside=notice)


@activity.defn(name="wind_up")
async def wind_up(task: Task) -> None:
    desk = Desk(task)
    if task.set_up:
        # Taking the conversation first means that a turn which has yet to hear of the end can start nothing more.
        close_calls(desk.transcript(), desk.word)
    await desk.workspace.stop()
    for checkout in desk.home.workspaces.glob(f"{desk.assignment.id}-check-*"):  # left by a worker that was killed
        await asyncio.to_thread(remove_workspace, checkout)
    if task.ending and task.ending.state == "done":
        await desk.workspace.remove()
