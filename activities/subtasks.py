"""Making a sub-issue ready to run as a task, and taking in what one has left behind."""

from temporalio import activity

from a2d2.activities.admission import Applicant
from a2d2.activities.desk import Desk
from a2d2.activities.syncing import refresh
from a2d2.domain.assignment import Application, Parent
from a2d2.domain.defusing import defuse, defuse_plain
from a2d2.domain.errors import BadCredentials, Problem, Unavailable
from a2d2.domain.phrases import phrase
from a2d2.domain.requests import SubtaskRequest
from a2d2.domain.rules.fixes import Refreshed
from a2d2.domain.rules.subtasks import Opening
from a2d2.domain.task import Task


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
