"""The one step that tells the outside where a task stands."""

from temporalio import activity

from a2d2.activities.desk import Desk
from a2d2.activities.status import render_status
from a2d2.domain.documents import IssueLink, PendingHandoff, Session, TaskDocument
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.rules.successions import source_id
from a2d2.domain.states import State, state_of
from a2d2.domain.status import Status
from a2d2.domain.task import Task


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
