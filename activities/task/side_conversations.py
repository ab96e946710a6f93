"""Opens, interrupts and closes a side conversation."""

from a2d2.activities.agent.calls import close_calls
from a2d2.activities.agent.messages import OTHER_ISSUE, background
from a2d2.activities.agent.said import limit_characters
from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.thread import read_thread
from a2d2.activities.registry import register
from a2d2.adapters.git.workspace import open_workspace
from a2d2.config.prompts import system_prompt
from a2d2.domain.task.rules.side_conversations import SideAnswer
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.transcript import Message, last_words

LAST_WORDS_CHARACTERS = 1500


@register("open_aside")
async def open_side_conversation(task: Task) -> str:
    """Prepares a side conversation's clone and transcript. Returns its work tree's fingerprint."""
    ctx, side = ActivityContext(task), task.side
    if not side.edits:
        await copy_clone(ctx)
    if side.fork_of:
        source = ctx.assignment.conversation_id(side.fork_of)
        ctx.journal.fork(source, task.conversation_id)
        ctx.focus.copy(source, task.conversation_id)
    elif not side.continues:
        await _open_subagent(ctx)
    return await ctx.workspace.fingerprint()


async def copy_clone(ctx: ActivityContext) -> None:
    original = open_workspace(ctx.home, ctx.settings, ctx.assignment)
    await ctx.workspace.copy(original, ctx.task.base_commit, ctx.task.kept)


async def _open_subagent(ctx: ActivityContext) -> None:
    task, messages = ctx.task, background(ctx)
    if number := task.side.issue:
        async with ctx.forge() as forge:
            issue = await forge.issue(number, or_pull=ctx.assignment.adopted)
            thread = await read_thread(ctx, forge, issue, await forge.comments(number))
        text = ctx.word(
            "model.other_issue", number=number, thread=thread.latest(number, limit_characters(ctx), ctx.word)
        )
        messages.append(Message(id=OTHER_ISSUE, text=text))
    prompt = system_prompt(task.stage.role, ctx.home, ctx.project)
    ctx.journal.create_conversation(ctx.assignment.id, task.conversation_id, prompt)
    if not (transcript := ctx.transcript()).entries:
        transcript.add_messages(messages)


@register("yield_aside", needs_clone=False)
async def yield_side_conversation(task: Task) -> None:
    """Asks a side conversation's turn to yield. A task does that in `publish`, which a side conversation never runs."""
    ActivityContext(task).request_yield()


@register("close_aside", needs_clone=False)
async def close_side_conversation(task: Task) -> SideAnswer:
    ctx, side, said = ActivityContext(task), task.side, ""
    if task.set_up:
        transcript = ctx.transcript()
        close_calls(transcript, ctx.word)
        said = "" if side.fork_of and not task.conversation.idle else last_words(transcript.entries)
    await (ctx.workspace.stop() if side.edits else ctx.workspace.remove())
    if task.conversation.idle:
        return SideAnswer(side=side.id, text=ctx.store(Stored(stored=f"answer/{side.id}"), said))
    cause = task.last_error or ctx.word("cause.ended" if task.ending else "cause.too_long")
    last = ctx.word("cause.last_words", text=clip(said, LAST_WORDS_CHARACTERS)) if said else ""
    return SideAnswer(side=side.id, failure=f"{cause}\n\n{last}".strip())
