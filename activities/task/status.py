"""Renders a task's status, and publishes it to the journal, the task document and the memo."""

from contextlib import suppress

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.describing import recipe_for_review
from a2d2.activities.forge.pull_text import word_evidence
from a2d2.activities.registry import register
from a2d2.activities.task.acceptance import read_acceptance, word_for_review
from a2d2.activities.task.deferred_commands import first_route
from a2d2.activities.task.image_notices import image_notices
from a2d2.activities.task.network import NETWORK_REFUSAL
from a2d2.adapters.models.ollama import runs_on_ollama, window_name
from a2d2.domain.documents.task_document import ConversationLink, IssueLink, PendingHandoff, TaskDocument
from a2d2.domain.environment.evidence import Evidence
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.task.acceptance import Acceptance
from a2d2.domain.task.assignment import conversation_title
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.requests import Delivery, Installation
from a2d2.domain.task.road import road
from a2d2.domain.task.rules.handoffs import rotation_target, source_id
from a2d2.domain.task.rules.merge_checks import latest_result
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import State, state_and_reason, state_of
from a2d2.domain.task.status import (
    AcceptanceStatus,
    ConversationStatus,
    MergeCheckStatus,
    PullStatus,
    ReceiptStatus,
    ReviewStatus,
    RotationStatus,
    Status,
    SubagentStatus,
)
from a2d2.domain.text.lazy_text import clip


@register("publish", needs_clone=False)
async def publish(task: Task) -> Status:
    """Saves the status and returns it for the memo. A failed save only shows in it, so a full disk hides no status."""
    ctx = ActivityContext(task)
    # Before the memo, so that whoever has read a receipt knows that the turn will stop.
    ctx.request_yield()
    status = render_status(ctx)
    try:
        ctx.journal.save(task, status)
        ctx.documents.save_task(_document(task, status.acceptance.goal if status.acceptance else None))
    except Unavailable:
        raise
    except Problem as problem:
        return status.but(last_error=status.last_error or str(problem))
    return status


def _document(task: Task, goal: str | None) -> TaskDocument:
    assignment, handoff, state = task.assignment, task.handoff, state_of(task)
    latest = handoff.successor if handoff and "create" not in handoff.steps else task.conversation.number
    ids = [assignment.conversation_id(number) for number in range(1, latest + 1)]
    sources = [task.predecessor, *ids]
    handing_off = handoff and "take" in handoff.steps and not state.over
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
        sessions=tuple(ConversationLink(id=id, handoff_from=source) for source, id in zip(sources, ids, strict=False)),
    )


SUMMARY_LIMIT = 2000


def render_status(ctx: ActivityContext) -> Status:
    task, assignment = ctx.task, ctx.assignment
    state, reason = state_and_reason(task)
    own_error = task.last_error or task.forge_error or task.post_error
    return Status(
        ref=str(assignment.ref),
        title=task.title,
        workflow_id=assignment.ref.workflow_id,
        state=state,
        reason=ctx.word.fill(reason) if reason else None,
        stage=task.stage.name,
        conversation=_conversation(ctx),
        review=None if state.over else _review(ctx),
        question=None if state.over else task.question,
        question_id=None if state.over else task.question_id,
        budget_stop=None if state.over else task.budget_stop,
        pull_request=_pull(ctx),
        evidence=task.evidence or Evidence(),
        findings=tuple(word_evidence(ctx, task.evidence)),
        rotation=None if state.over else _rotation(task),
        pending_events=sum(bool(item.by) if state.over else item.topic != "delivered" for item in task.inbox),
        branch=assignment.branch,
        workspace=str(ctx.workspace.clone) if task.set_up and (state != State.DONE or task.clone_kept) else None,
        document=str(ctx.documents.task_path(assignment.document_id)),
        last_error=ctx.settings_error or ctx.word.fault or own_error or ctx.lessons.read()[1],
        network_refusal=_network_refusal(ctx),
        images_left_out=_images_left_out(ctx),
        relay_error=task.relay_error,
        road=road(task, ctx.settings.stages),
        doing=_doing(ctx) if state == State.RUNNING else None,
        summary=clip(ctx.read(task.ending.summary), SUMMARY_LIMIT) if task.ending and task.ending.summary else None,
        acceptance=_acceptance(ctx),
        parent=assignment.parent.number if assignment.parent else None,
        subtasks=task.subtasks,
        subagents=() if state.over else _subagents(task),
        assignment=assignment,
        base_commit=task.base_commit,
        kept=task.kept,
        receipts=tuple(ReceiptStatus(**dict(each) | {"note": ctx.word.fill(each.note)}) for each in task.receipts),
    )


def _conversation(ctx: ActivityContext) -> ConversationStatus:
    task, window = ctx.task, None
    parent = task.assignment.parent.number if task.assignment.parent else None
    with suppress(Problem):  # the next turn will say what is wrong
        route = first_route(task.stage.role, task.choices, ctx.settings, ctx.secrets)
        found = ctx.find(window_name(route)) if runs_on_ollama(route) else None
        window = int(found) if found else route.context_window
    return ConversationStatus(
        id=task.conversation_id,
        number=task.conversation.number,
        title=conversation_title(ctx.assignment.ref.number, task.conversation.number, task.title, parent),
        role=task.stage.role,
        model=task.choices.model_for(task.stage.role),
        rotate_tokens=rotation_target(task.choices.rotate_tokens, ctx.settings.runtime.rotate_tokens, window),
    )


def _pull(ctx: ActivityContext) -> PullStatus | None:
    if (watched := ctx.task.watched) is None:
        return None
    return PullStatus.model_validate(watched.pull, from_attributes=True).but(
        warnings=watched.warnings, merge_check=_merge_check(ctx)
    )


def _merge_check(ctx: ActivityContext) -> MergeCheckStatus | None:
    if next_step(ctx.task) == Step.CHECK_MERGE and not ctx.task.ending:
        return MergeCheckStatus(outcome="running", text=ctx.word("merge_check.running", base=ctx.assignment.base))
    result = latest_result(ctx.task)
    return MergeCheckStatus(outcome=result.outcome, text=ctx.word.fill(result.text)) if result else None


def _review(ctx: ActivityContext) -> ReviewStatus | None:
    if (review := ctx.task.review) is None:
        return None
    document = str(ctx.documents.path(review.document)) if review.document else None
    title = ctx.word(f"subject.{review.subject}", to=review.to or "")
    return ReviewStatus(
        id=review.id,
        subject=review.subject,
        title=title,
        to=review.to,
        document=document,
        text=review.text,
        acceptance=word_for_review(ctx) if review.subject == "switch" else "",
        recipe=recipe_for_review(ctx),
    )


def _acceptance(ctx: ActivityContext) -> AcceptanceStatus | None:
    acceptance = Acceptance()
    with suppress(Problem):  # the status must still be able to say that the journal is broken
        acceptance = read_acceptance(ctx)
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


def _network_refusal(ctx: ActivityContext) -> str | None:
    with suppress(Problem):
        return ctx.find(NETWORK_REFUSAL)
    return None


def _images_left_out(ctx: ActivityContext) -> tuple[str, ...]:
    with suppress(Problem):
        return image_notices(ctx)
    return ()


def _subagents(task: Task) -> tuple[SubagentStatus, ...]:
    name = task.assignment.conversation_id
    return tuple(
        SubagentStatus(id=it.name, conversation=name(it.name), stage=it.stage.name, role=it.stage.role, edits=it.edits)
        for it in task.side_conversations
        if it.stage
    )


def _rotation(task: Task) -> RotationStatus | None:
    if (handoff := task.handoff) is None:
        return None
    source, successor = source_id(task), task.assignment.conversation_id(handoff.successor)
    return RotationStatus(step=handoff.steps[0], cause=handoff.cause, source=source, successor=successor)


def _doing(ctx: ActivityContext) -> str | None:
    match next_step(ctx.task), ctx.task.pending_actions:
        case Step.PREPARE_ENVIRONMENT, _:
            return ctx.word("doing.environment")
        case Step.AWAIT_BASE_CHECK, _:
            return ctx.word("doing.base_check")
        case Step.PENDING_ACTION, (Installation(), *_):
            return ctx.word("doing.environment")
        case Step.SET_UP, _:
            return ctx.word("doing.set_up")
        case Step.DELIVER, (Delivery(step=step), *_):
            return ctx.word(f"doing.{step}")
    return None
