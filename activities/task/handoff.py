"""The steps by which a fresh conversation takes over. Each can be repeated."""

from datetime import UTC, datetime

from temporalio import activity

from a2d2.activities.agent.calls import close_calls
from a2d2.activities.agent.messages import opening
from a2d2.activities.agent.summary import SKILL, ask_for_summary, build_summary
from a2d2.activities.context import Desk
from a2d2.config.prompts import system_prompt
from a2d2.domain.documents.handoff_file import Handoff
from a2d2.domain.task.rules.handoffs import current
from a2d2.domain.task.stages import Role
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored, listing


@activity.defn(name="prepare_handoff")
async def prepare_handoff(task: Task) -> str:
    return await _write_handoff(Desk(task), summary=None)


@activity.defn(name="write_handoff")
async def write_handoff(task: Task) -> str:
    desk, succession = Desk(task), current(task)
    transcript = desk.transcript()
    close_calls(transcript, desk.word)
    summary = await ask_for_summary(desk, transcript, succession.focus) if succession.asks_model else None
    if summary is None:
        return await _write_handoff(desk, build_summary(desk, transcript.entries[: transcript.turn_start]))
    skill = desk.skills.get(SKILL)
    return await _write_handoff(desk, summary, skill.source if skill else None)


@activity.defn(name="create_successor")
async def create_successor(task: Task) -> None:
    create_conversation(Desk(task), current(task).successor, current(task).stage.role)


@activity.defn(name="take_handoff")
async def take_handoff(task: Task) -> Stored | None:
    desk = Desk(task)
    desk.focus.copy(task.conversation_id, desk.assignment.conversation_id(current(task).successor))
    if current(task).text or current(task).cause == "clear":
        return current(task).text
    handoff = desk.documents.take_handoff(task.conversation_id)
    return desk.store(Stored(stored=f"handoff/{task.conversation_id}"), f"{handoff.facts}\n\n{handoff.summary}")


@activity.defn(name="deliver_handoff")
async def deliver_handoff(task: Task) -> None:
    open_conversation(Desk(task), current(task).text)


def create_conversation(desk: Desk, number: int, role: Role) -> None:
    prompt = system_prompt(role, desk.home, desk.project)
    desk.journal.create_conversation(desk.assignment.id, desk.assignment.conversation_id(number), prompt)


def open_conversation(desk: Desk, handoff: Stored | None) -> None:
    transcript = desk.transcript()
    if not transcript.entries:
        transcript.add_messages(opening(desk, handoff))


async def _write_handoff(desk: Desk, summary: str | None, skill_source: str | None = None) -> str:
    task, none = desk.task, desk.word("handoff.none")
    facts = desk.word(
        "handoff.facts",
        stage=task.stage.name,
        branch=desk.assignment.branch,
        files=listing(await desk.workspace.changed_files(task.base_commit)) or none,
        pull=task.pull.url if task.pull else none,
        helpers=listing(
            [*(f"#{it.number} ({it.state})" for it in task.subtasks), *(it.name for it in task.asides if it.stage)]
        )
        or none,
    )
    handoff = Handoff(
        source=task.conversation_id,
        task=desk.assignment.document_id,
        created_at=datetime.now(UTC),
        focus=desk.redact(current(task).focus) or None,
        skill_source=skill_source,
        facts=facts,
        summary=summary and desk.redact(summary),
    )
    return desk.documents.write_handoff(handoff)
