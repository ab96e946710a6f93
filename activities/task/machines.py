"""Finds a machine for a task whose own does not answer. Any machine can run this."""

import asyncio
from contextlib import suppress

from a2d2.activities.agent.calls import close_calls
from a2d2.activities.agent.turn import may_edit
from a2d2.activities.context import ActivityContext
from a2d2.activities.registry import register
from a2d2.adapters.journal.checkpoints import Checkpoints
from a2d2.adapters.journal.transcript import Epoch, Superseded, Transcript
from a2d2.config.machine import machine_name
from a2d2.domain.errors import Unavailable
from a2d2.domain.task.machines import FoundMachine, follow
from a2d2.domain.task.rules.turns import Stop
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, Stored, clip, code_block, lazy_text
from a2d2.domain.transcript import Call, Reply

LOST_CALLS_SHOWN = 40
CALL_CHARACTERS = 200


@register("find_machine", long_lived=True, startup_seconds=0.1)
async def find_machine(task: Task) -> FoundMachine:
    """Waits until the task's machine is back or the task has moved. Waiting in an activity leaves no history."""
    ctx = ActivityContext(task)
    asker = machine_name(ctx.home, ctx.settings)
    while True:
        with suppress(Unavailable, Superseded):  # the latter if it has moved yet again
            # In a thread, since a move waits for any transaction that the lost machine left open.
            if placement := await asyncio.to_thread(ctx.fleet.find, task.assignment, asker=asker):
                found = FoundMachine(placement=placement)
                moved = placement.moves != task.assignment.moves and task.set_up
                return found.but(news=_stop_lost_turn(ActivityContext(follow(task, found)))) if moved else found
        await asyncio.sleep(ctx.settings.machine.beat_seconds)


def _stop_lost_turn(ctx: ActivityContext) -> LazyText:
    """Stops a turn whose work is lost, since whatever it asked for was about that work. Returns what to tell it."""
    task, lost = ctx.task, _lost_calls(ctx)
    if not lost:
        return lazy_text("model.moved")
    if task.working:
        transcript = Transcript(ctx.journal, task.conversation_id, Epoch.of(task, attempt=0))
        close_calls(transcript, ctx.word)
        transcript.end_turn(Stop(cause="yielded"))
    lines = (f"{call.name} {clip(_one_line(call), CALL_CHARACTERS)}" for call in lost[-LOST_CALLS_SHOWN:])
    name = Stored(stored=f"lost/{task.conversation_id}/{task.assignment.moves}")
    return lazy_text("model.moved_with_loss", count=len(lost), calls=ctx.store(name, code_block("\n".join(lines))))


def _lost_calls(ctx: ActivityContext) -> list[Call]:
    """Returns the model's calls since the checkpoint that may have changed a file."""
    task, checkpoint = ctx.task, Checkpoints(ctx.journal, ctx.assignment.id).latest()
    if task.on_a_copy:
        saved_turn = 0
    elif checkpoint and checkpoint.conversation == task.conversation_id:
        saved_turn = checkpoint.turn
    else:
        saved_turn = task.conversation.turn - bool(task.working)
    entries = ctx.journal.entries(task.conversation_id, after_turn=saved_turn)
    return [call for each in entries if isinstance(each, Reply) and may_edit(ctx, each) for call in each.calls]


def _one_line(call: Call) -> str:
    return " ".join(call.arguments.split())
