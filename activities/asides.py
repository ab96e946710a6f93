"""Opening and closing a conversation beside the main one."""

from temporalio import activity

from a2d2.activities.agent.calls import close_calls
from a2d2.activities.desk import Desk
from a2d2.adapters.git.workspace import open_workspace
from a2d2.domain.phrases import Stored
from a2d2.domain.rules.asides import Answer
from a2d2.domain.task import Task


@activity.defn
async def open_aside(task: Task) -> str:
    """Returns its work tree's fingerprint."""
    desk = Desk(task)
    await desk.workspace.copy(open_workspace(desk.home, desk.settings, desk.assignment), task.base_commit, task.kept)
    desk.journal.fork(desk.assignment.conversation_id(task.conversation.number), task.conversation_id)
    return await desk.workspace.fingerprint()


@activity.defn
async def close_aside(task: Task) -> Answer:
    desk, aside = Desk(task), task.aside
    reply = None
    if task.set_up:
        transcript = desk.transcript()
        close_calls(transcript, desk.word)
        reply = transcript.last_reply
    await desk.workspace.remove()
    if reply and task.conversation.idle:
        return Answer(aside=aside.id, text=desk.store(Stored(stored=f"answer/{aside.id}"), reply.text))
    return Answer(
        aside=aside.id, failure=task.last_error or desk.word("cause.ended" if task.ending else "cause.too_long")
    )
