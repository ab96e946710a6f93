"""A task's value, rendered for people and programs."""

from contextlib import suppress

from a2d2.activities.acceptance import read_acceptance, word_for_review
from a2d2.activities.desk import Desk
from a2d2.activities.environment.describing import recipe_for_review
from a2d2.activities.network_refusals import NETWORK_REFUSAL
from a2d2.activities.orders import first_route
from a2d2.domain.acceptance import Acceptance
from a2d2.domain.agenda import Step, next_step
from a2d2.domain.assignment import conversation_title
from a2d2.domain.errors import Problem
from a2d2.domain.phrases import clip
from a2d2.domain.requests import Delivery
from a2d2.domain.road import road
from a2d2.domain.rules.successions import rotation_target, source_id
from a2d2.domain.states import State, standing
from a2d2.domain.status import (
    AcceptanceStatus,
    ConversationStatus,
    PullStatus,
    ReceiptStatus,
    ReviewStatus,
    RotationStatus,
    Status,
    SubagentStatus,
)
from a2d2.domain.task import Task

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
