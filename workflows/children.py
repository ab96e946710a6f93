"""A task's child workflows: subtasks and side conversations. They are known by workflow ID, which outlasts
every continue-as-new.
"""

from contextlib import suppress
from datetime import datetime, timedelta

from temporalio import workflow
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from a2d2.activities.task.children import admit_subtask, call_the_roll
from a2d2.domain.names import ASIDE_WORKFLOW, FINISHED, STATUS, TASK_WORKFLOW, WORKFLOW_TASK_TIMEOUT
from a2d2.domain.task.children import Aside
from a2d2.domain.task.rules import lost_children, retries, side_conversations, subtasks
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import Status
from a2d2.workflows.background import Chore
from a2d2.workflows.runtime import Carrier, Failed, call, signal


async def open_subtask(carrier: Carrier) -> None:
    try:
        opening = await carrier.call(admit_subtask)
    except Failed as failed:
        carrier.apply(retries.fail, failed.failure, workflow.now())
        return
    carrier.apply(retries.succeed)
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


ROLL_CALL_EVERY = timedelta(minutes=5)


class Tending(Chore):
    outlasts_ending = True  # so that subagents stop at once, however long the rest takes

    def due(self) -> bool:
        return bool(side_conversations.untended(self.task))

    async def do(self) -> None:
        for aside, command in side_conversations.untended(self.task):
            workflow_id = self.task.assignment.aside_workflow_id(aside.id)
            await (self._launch(aside, workflow_id) if command == "launch" else signal(workflow_id, command))
            self.carrier.apply(side_conversations.tended, aside, command)

    async def _launch(self, aside: Aside, workflow_id: str) -> None:
        with suppress(WorkflowAlreadyStartedError):
            await workflow.start_child_workflow(
                ASIDE_WORKFLOW,
                side_conversations.task_of(self.task, aside),
                id=workflow_id,
                task_timeout=WORKFLOW_TASK_TIMEOUT,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,  # or continuing as new would end it
            )


class RollCall(Chore):
    """Also after each command, so that a person who resumes a task that waits in vain need not wait for the clock."""

    def __init__(self, carrier: Carrier) -> None:
        super().__init__(carrier)
        self.called_at, self.commands_heard = workflow.now(), self.task.commands_heard

    def due(self) -> bool:
        alarm = self.alarm()
        return alarm is not None and (alarm <= workflow.now() or self.task.commands_heard != self.commands_heard)

    def alarm(self) -> datetime | None:
        expected = lost_children.open_subtasks(self.task) or lost_children.launched_asides(self.task)
        return self.called_at + ROLL_CALL_EVERY if expected else None

    async def do(self) -> None:
        commands_heard = self.task.commands_heard
        self.carrier.apply(lost_children.hear, await call(call_the_roll, self.task))
        self.called_at, self.commands_heard = workflow.now(), commands_heard
