"""Prepares subtasks, takes in their results, and finds children whose workflows were terminated."""

from temporalio import activity

from a2d2.activities.context import Desk
from a2d2.activities.task.preflight import Applicant
from a2d2.activities.task.syncing import refresh
from a2d2.adapters.temporal.runs import Runs
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.domain.errors import BadCredentials, Problem, Unavailable
from a2d2.domain.task.assignment import Application, Parent
from a2d2.domain.task.requests import SubtaskRequest
from a2d2.domain.task.rules import lost_children, subtasks
from a2d2.domain.task.rules.fixes import Refreshed
from a2d2.domain.task.rules.lost_children import Absent
from a2d2.domain.task.rules.side_conversations import Answer
from a2d2.domain.task.rules.subtasks import Opening
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import phrase
from a2d2.domain.text.sanitize_output import defuse, defuse_plain


@activity.defn(name="admit_subtask")
async def admit_subtask(task: Task) -> Opening:
    """What the model can mend, such as a wrong number, is a refusal. What it cannot stops the task as ever."""
    try:
        return await _admit(Desk(task), task.errand(SubtaskRequest))
    except (Unavailable, BadCredentials):
        raise
    except Problem as problem:
        return Opening(refusal=phrase("model.subtask_refused", cause=str(problem)))


async def _admit(desk: Desk, request: SubtaskRequest) -> Opening:
    assignment, own = desk.assignment, desk.assignment.ref.number
    async with desk.forge() as forge:
        body = desk.word("comment.sub_issue", body=defuse(desk.read(request.body)), parent=own)
        key = f"{assignment.id}/{request.body.stored}"
        number = request.issue or await forge.open_issue(key, defuse_plain(request.title), body)
        ref = assignment.ref.but(number=number)
        if desk.journal.last_status(ref.workflow_id) or number in (each.number for each in desk.task.subtasks):
            return Opening(refusal=phrase("model.subtask_taken", number=number))
        parent = Parent(number=own, account=assignment.account, depth=assignment.depth)
        application = Application(
            ref=ref, path=assignment.path, choices=desk.task.choices, parent=parent, queue=assignment.queue
        )
        admission = await Applicant(application).admit()
        await forge.link_sub_issue(own, number)
    return Opening(task=admission.task, status=admission.status)


@activity.defn(name="take_in_base")
async def take_in_base(task: Task) -> Refreshed:
    return await refresh(Desk(task), leave_conflicts=task.stage.edits, take_base=True)


@activity.defn(name="call_the_roll")
async def call_the_roll(task: Task) -> Absent:
    """Any machine can do it."""
    desk, assignment = Desk(task), task.assignment
    tasks, runs = Tasks(desk.home, desk.settings), Runs(desk.home, desk.settings)
    statuses = [await tasks.find(assignment.ref.but(number=each.number)) for each in lost_children.open_subtasks(task)]
    return Absent(
        subtasks=tuple(subtasks.result(status) for status in statuses if status and status.state.over),
        # One that closed of itself has answered before it did, so this answer will find no aside.
        asides=tuple(
            [
                Answer(aside=aside.id, failure=desk.word("cause.ended"))
                for aside in lost_children.launched_asides(task)
                if not await runs.is_open(assignment.aside_workflow_id(aside.id))
            ]
        ),
    )
