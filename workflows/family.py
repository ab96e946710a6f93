"""A task and its subtasks. They know each other by workflow ID, which outlasts every continue-as-new."""

from temporalio import workflow
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from a2d2.activities.subtasks import admit_subtask
from a2d2.domain.names import FINISHED, STATUS, TASK_WORKFLOW, WORKFLOW_TASK_TIMEOUT
from a2d2.domain.rules import setbacks, subtasks
from a2d2.domain.status import Status
from a2d2.domain.task import Task
from a2d2.workflows.calling import Failed, signal
from a2d2.workflows.carrier import Carrier


async def open_subtask(carrier: Carrier) -> None:
    try:
        opening = await carrier.call(admit_subtask)
    except Failed as failed:
        carrier.apply(setbacks.fail, failed.failure, workflow.now())
        return
    carrier.apply(setbacks.succeed)
    if opening.refusal:
        carrier.apply(subtasks.refuse, opening.refusal)
        return
    child = opening.task
    assert child, "an opening that is not refused has a task"
    carrier.apply(subtasks.expect, child)
    started = await start_task(child, opening.status)
    carrier.apply(subtasks.opened if started else subtasks.taken, child)


async def start_task(task: Task, status: Status | None) -> bool:
    """False if its issue has a task already."""
    try:
        await workflow.start_child_workflow(
            TASK_WORKFLOW,
            task,
            id=task.assignment.ref.workflow_id,
            memo={STATUS: status},
            task_timeout=WORKFLOW_TASK_TIMEOUT,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            parent_close_policy=workflow.ParentClosePolicy.ABANDON,  # it goes on whatever becomes of its parent
        )
    except WorkflowAlreadyStartedError:
        return False
    return True


async def tell_parent(task: Task, status: Status) -> None:
    ref, parent = task.assignment.ref, task.assignment.parent
    if parent:
        await signal(ref.but(number=parent.number).workflow_id, FINISHED, subtasks.result(status))
