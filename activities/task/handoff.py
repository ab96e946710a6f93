"""The activities of a handoff, by which a fresh conversation takes over. Each can be repeated."""

from datetime import UTC, datetime

from a2d2.activities.agent.brief import record_for_successors
from a2d2.activities.agent.calls import close_calls
from a2d2.activities.agent.messages import opening
from a2d2.activities.agent.said import record_focus
from a2d2.activities.agent.summary import SKILL, ask_for_summary, build_summary
from a2d2.activities.context import ActivityContext
from a2d2.activities.registry import register
from a2d2.config.prompts import system_prompt
from a2d2.domain.documents.handoff_file import HandoffFile, rewritten_text
from a2d2.domain.task.rules.handoffs import current
from a2d2.domain.task.stages import Role
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored, listing


@register("prepare_handoff")
async def prepare_handoff(task: Task) -> str:
    ctx = ActivityContext(task)
    record_focus(ctx)
    return await _write_handoff(ctx, summary=None)


@register("write_handoff")
async def write_handoff(task: Task) -> str:
    ctx, handoff = ActivityContext(task), current(task)
    transcript = ctx.transcript()
    close_calls(transcript, ctx.word)
    summary = await ask_for_summary(ctx, transcript, handoff.focus) if handoff.asks_model else None
    if summary is None:
        return await _write_handoff(ctx, build_summary(ctx, transcript.entries[: transcript.turn_start]))
    skill = ctx.skills.get(SKILL)
    return await _write_handoff(ctx, summary, skill.source if skill else None)


@register("create_successor")
async def create_successor(task: Task) -> None:
    create_conversation(ActivityContext(task), current(task).successor, current(task).stage.role)


@register("take_handoff")
async def take_handoff(task: Task) -> Stored | None:
    ctx = ActivityContext(task)
    ctx.focus.copy(task.conversation_id, ctx.assignment.conversation_id(current(task).successor))
    if current(task).source:
        record_for_successors(ctx, ctx.journal.entries(task.conversation_id))
    if current(task).text or not (document := current(task).document):
        return current(task).text
    if text := rewritten_text(ctx.documents.read(document) or ""):
        await _write_handoff(ctx, text)  # back in its form, which whatever reads the file later expects
    file = ctx.documents.take_handoff(task.conversation_id)
    return ctx.store(Stored(stored=f"handoff/{task.conversation_id}"), f"{file.facts}\n\n{file.summary}")


@register("deliver_handoff")
async def deliver_handoff(task: Task) -> None:
    await open_conversation(ActivityContext(task), current(task).text)


def create_conversation(ctx: ActivityContext, number: int, role: Role) -> None:
    prompt = system_prompt(role, ctx.home, ctx.project)
    ctx.journal.create_conversation(ctx.assignment.id, ctx.assignment.conversation_id(number), prompt)


async def open_conversation(ctx: ActivityContext, handoff_text: Stored | None) -> None:
    transcript = ctx.transcript()
    if not transcript.entries:
        transcript.add_messages(await opening(ctx, handoff_text))


async def _write_handoff(ctx: ActivityContext, summary: str | None, skill_source: str | None = None) -> str:
    task, none = ctx.task, ctx.word("handoff.none")
    facts = ctx.word(
        "handoff.facts",
        stage=task.stage.name,
        branch=ctx.assignment.branch,
        files=listing(await ctx.workspace.changed_files(task.base_commit)) or none,
        pull=task.pull.url if task.pull else none,
        helpers=listing(
            [
                *(f"#{it.number} ({it.state})" for it in task.subtasks),
                *(it.name for it in task.side_conversations if it.stage),
            ]
        )
        or none,
    )
    file = HandoffFile(
        source=task.conversation_id,
        task=ctx.assignment.document_id,
        created_at=datetime.now(UTC),
        focus=ctx.redact(current(task).focus) or None,
        skill_source=skill_source,
        facts=facts,
        summary=summary and ctx.redact(summary),
    )
    return ctx.documents.write_handoff(file)
