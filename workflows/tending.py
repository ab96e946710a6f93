"""The chores of keeping a task's asides in step with it, and of missing any helper that has gone."""

from contextlib import suppress
from datetime import datetime, timedelta

from temporalio import workflow
from temporalio.exceptions import WorkflowAlreadyStartedError

from a2d2.activities.roll_call import call_the_roll
from a2d2.domain.names import WORKFLOW_TASK_TIMEOUT
from a2d2.domain.rules import asides, roll_call
from a2d2.domain.team import Aside
from a2d2.workflows.aside import AsideWorkflow
from a2d2.workflows.background import Chore
from a2d2.workflows.calling import call, signal
from a2d2.workflows.carrier import Carrier

ROLL_CALL_EVERY = timedelta(minutes=5)


class Tending(Chore):
    outlasts_ending = True  # so that subagents stop at once, however long the rest takes

    def due(self) -> bool:
        return bool(asides.untended(self.task))

    async def do(self) -> None:
        for aside, command in asides.untended(self.task):
            workflow_id = self.task.assignment.aside_workflow_id(aside.id)
            await (self._launch(aside, workflow_id) if command == "launch" else signal(workflow_id, command))
            self.carrier.apply(asides.tended, aside, command)

    async def _launch(self, aside: Aside, workflow_id: str) -> None:
        with suppress(WorkflowAlreadyStartedError):
            await workflow.start_child_workflow(
                AsideWorkflow.run,
                asides.task_of(self.task, aside),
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
        expected = roll_call.open_subtasks(self.task) or roll_call.launched_asides(self.task)
        return self.called_at + ROLL_CALL_EVERY if expected else None

    async def do(self) -> None:
        commands_heard = self.task.commands_heard
        self.carrier.apply(roll_call.hear, await call(call_the_roll, self.task))
        self.called_at, self.commands_heard = workflow.now(), commands_heard
