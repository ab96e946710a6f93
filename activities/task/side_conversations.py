"""Opening and closing a conversation beside the main one."""

from temporalio import activity

from a2d2.activities.agent.calls import close_calls
from a2d2.activities.agent.messages import background
from a2d2.activities.context import Desk
from a2d2.activities.forge.thread import read_thread
from a2d2.adapters.git.workspace import open_workspace
from a2d2.config.prompts import system_prompt
from a2d2.domain.task.rules.side_conversations import Answer
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.transcript import Message, last_words

LAST_WORDS_CHARACTERS = 1500


@activity.defn(name="open_aside")
async def open_aside(task: Task) -> str:
    """Returns its work tree's fingerprint."""
    desk, aside = Desk(task), task.aside
    if not aside.edits:
        await copy_clone(desk)
    if aside.fork_of:
        source = desk.assignment.conversation_id(aside.fork_of)
        desk.journal.fork(source, task.conversation_id)
        desk.focus.copy(source, task.conversation_id)
    elif not aside.continues:
        await _open_subagent(desk)
    return await desk.workspace.fingerprint()


async def copy_clone(desk: Desk) -> None:
    original = open_workspace(desk.home, desk.settings, desk.assignment)
    await desk.workspace.copy(original, desk.task.base_commit, desk.task.kept)


async def _open_subagent(desk: Desk) -> None:
    task, messages = desk.task, background(desk)
    if number := task.aside.issue:
        async with desk.forge() as forge:
            thread = await read_thread(forge, await forge.issue(number), await forge.comments(number), desk.word)
        text = desk.word("model.other_issue", number=number, thread=thread.text)
        messages.append(Message(id="other-issue", text=text))
    prompt = system_prompt(task.stage.role, desk.home, desk.project)
    desk.journal.create_conversation(desk.assignment.id, task.conversation_id, prompt)
    if not (transcript := desk.transcript()).entries:
        transcript.add_messages(messages)


@activity.defn(name="yield_aside")
async def yield_aside(task: Task) -> None:
    Desk(task).journal.ask_to_yield(task.conversation_id, task.conversation.turn)


@activity.defn(name="close_aside")
async def close_aside(task: Task) -> Answer:
    desk, aside, said = Desk(task), task.aside, ""
    if task.set_up:
        transcript = desk.transcript()
        close_calls(transcript, desk.word)
        said = "" if aside.fork_of and not task.conversation.idle else last_words(transcript.entries)
    await (desk.workspace.stop() if aside.edits else desk.workspace.remove())
    if task.conversation.idle:
        return Answer(aside=aside.id, text=desk.store(Stored(stored=f"answer/{aside.id}"), said))
    cause = task.last_error or desk.word("cause.ended" if task.ending else "cause.too_long")
    last = desk.word("cause.last_words", text=clip(said, LAST_WORDS_CHARACTERS)) if said else ""
    return Answer(aside=aside.id, failure=f"{cause}\n\n{last}".strip())
