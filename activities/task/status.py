"""Renders a task's status, and publishes it to the journal, the task document and the memo."""

from contextlib import suppress

from temporalio import activity

from a2d2.activities.context import Desk
from a2d2.activities.environment.describing import recipe_for_review
from a2d2.activities.task.acceptance import read_acceptance, word_for_review
from a2d2.activities.task.deferred_commands import first_route
from a2d2.activities.task.network import NETWORK_REFUSAL
from a2d2.domain.documents.task_document import IssueLink, PendingHandoff, Session, TaskDocument
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.task.acceptance import Acceptance
from a2d2.domain.task.assignment import conversation_title
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.requests import Delivery
from a2d2.domain.task.road import road
from a2d2.domain.task.rules.handoffs import rotation_target, source_id
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import State, standing, state_of
from a2d2.domain.task.status import (
    AcceptanceStatus,
    ConversationStatus,
    PullStatus,
    ReceiptStatus,
    ReviewStatus,
    RotationStatus,
    Status,
    SubagentStatus,
)
from a2d2.domain.text.lazy_text import clip


@activity.defn(name="publish")
async def publish(task: Task) -> Status:
    """Returns the memo. A full disk must not keep people from reading it, so a failed save only shows in it."""
    desk = Desk(task)
    # Before the memo, so that whoever has read a receipt knows that the turn will stop.
    if task.working and task.working.yielding:
        desk.journal.ask_to_yield(task.conversation_id, task.conversation.turn)
    status = render_status(desk)
    try:
        desk.journal.save(task, status)
        desk.documents.save_task(_document(task, status.acceptance.goal if status.acceptance else None))
    except Unavailable:
        raise
    except Problem as problem:
        return status.but(last_error=status.last_error or str(problem))
    return status


def _document(task: Task, goal: str | None) -> TaskDocument:
    assignment, succession, state = task.assignment, task.succession, state_of(task)
    latest = succession.successor if succession and "create" not in succession.steps else task.conversation.number
    ids = [assignment.conversation_id(number) for number in range(1, latest + 1)]
    sources = [task.predecessor, *ids]
    handing_off = succession and "take" in succession.steps and not state.over
    return TaskDocument(
        id=assignment.document_id,
        issue=IssueLink(
            number=assignment.ref.number,
            parent=assignment.parent.number if assignment.parent else None,
            main_session=task.conversation_id,
            handoff=PendingHandoff(source=source_id(task)) if handing_off else None,
        ),
        name=task.title.strip() or str(assignment.ref),
        goal=goal,
        state="done" if state == State.DONE else "paused" if state in (State.PAUSED, State.ENDED) else "active",
        created_at=assignment.started_at,
        sessions=tuple(Session(id=id, handoff_from=source) for source, id in zip(sources, ids, strict=False)),
    )


SUMMARY_LIMIT = 2000


def render_status(desk: Desk) -> Status:
    task, assignment = desk.task, desk.assignment
    state, reason = standing(task)
    return Status(
        ref=str(assignment.ref),
        title=task.title,
        workflow_id=assignment.ref.workflow_id,
        state=state,
        reason=desk.word.fill(reason) if reason else None,
        stage=task.stage.name,
        conversation=_conversation(desk),
        review=None if state.over else _review(desk),
        question=None if state.over else task.question,
        pull_request=PullStatus.model_validate(task.pull, from_attributes=True) if task.pull else None,
        rotation=None if state.over else _rotation(task),
        pending_events=len(task.inbox),
        branch=assignment.branch,
        workspace=str(desk.workspace.clone) if task.set_up and state != State.DONE else None,
        document=str(desk.documents.task_path(assignment.document_id)),
        last_error=desk.settings_error or desk.word.fault or task.last_error or task.forge_error or task.post_error,
        network_refusal=_network_refusal(desk),
        relay_error=task.relay_error,
        road=road(task, desk.settings.stages),
        doing=_doing(desk) if state == State.RUNNING else None,
        summary=clip(desk.read(task.ending.summary), SUMMARY_LIMIT) if task.ending and task.ending.summary else None,
        acceptance=_acceptance(desk),
        parent=assignment.parent.number if assignment.parent else None,
        subtasks=task.subtasks,
        subagents=() if state.over else _subagents(task),
        assignment=assignment,
        base_commit=task.base_commit,
        kept=task.kept,
        receipts=tuple(ReceiptStatus(**dict(each) | {"note": desk.word.fill(each.note)}) for each in task.receipts),
    )


def _conversation(desk: Desk) -> ConversationStatus:
    task, window = desk.task, None
    parent = task.assignment.parent.number if task.assignment.parent else None
    with suppress(Problem):  # the next turn will say what is wrong
        window = first_route(task.stage.role, task.choices, desk.settings, desk.secrets).context_window
    return ConversationStatus(
        id=task.conversation_id,
        number=task.conversation.number,
        title=conversation_title(desk.assignment.ref.number, task.conversation.number, task.title, parent),
        role=task.stage.role,
        model=task.choices.model,
        rotate_tokens=rotation_target(task.choices.rotate_tokens, desk.settings.runtime.rotate_tokens, window),
    )


def _review(desk: Desk) -> ReviewStatus | None:
    if (review := desk.task.review) is None:
        return None
    document = str(desk.documents.path(review.document)) if review.document else None
    title = desk.word(f"subject.{review.subject}", to=review.to or "")
    return ReviewStatus(
        id=review.id,
        subject=review.subject,
        title=title,
        to=review.to,
        document=document,
        text=review.text,
        acceptance=word_for_review(desk) if review.subject == "switch" else "",
        recipe=recipe_for_review(desk),
    )


def _acceptance(desk: Desk) -> AcceptanceStatus | None:
    acceptance = Acceptance()
    with suppress(Problem):  # the status must still be able to say that the journal is broken
        acceptance = read_acceptance(desk)
    if acceptance == Acceptance():
        return None
    charter = acceptance.charter
    return AcceptanceStatus(
        goal=charter.goal if charter else None,
        version=charter.version if charter else None,
        approved=charter is not None and charter == acceptance.approved,
        criteria=tuple(acceptance.criteria),
        **{name: getattr(acceptance, name) for name in ("status", "summary", "next_step", "blockers", "blocks")},
    )


def _network_refusal(desk: Desk) -> str | None:
    with suppress(Problem):
        return desk.find(NETWORK_REFUSAL)
    return None


def _subagents(task: Task) -> tuple[SubagentStatus, ...]:
    name = task.assignment.conversation_id
    return tuple(
        SubagentStatus(id=it.name, conversation=name(it.name), stage=it.stage.name, role=it.stage.role, edits=it.edits)
        for it in task.asides
        if it.stage
    )


def _rotation(task: Task) -> RotationStatus | None:
    if (succession := task.succession) is None:
        return None
    source, successor = source_id(task), task.assignment.conversation_id(succession.successor)
    return RotationStatus(step=succession.steps[0], cause=succession.cause, source=source, successor=successor)


def _doing(desk: Desk) -> str | None:
    match next_step(desk.task), desk.task.errands:
        case Step.PREPARE_ENVIRONMENT, _:
            return desk.word("doing.environment")
        case Step.AWAIT_BASE_CHECK, _:
            return desk.word("doing.base_check")
        case Step.SET_UP, _:
            return desk.word("doing.set_up")
        case Step.ERRAND, (Delivery(step=step), *_):
            return desk.word(f"doing.{step}")
    return None
