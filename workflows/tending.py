"""The chore of keeping a task's asides in step with it."""

from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import FailureError, WorkflowAlreadyStartedError

from a2d2.domain.names import WORKFLOW_TASK_TIMEOUT
from a2d2.domain.rules import asides
from a2d2.domain.team import Aside
from a2d2.workflows.aside import AsideWorkflow
from a2d2.workflows.background import Chore


class Tending(Chore):
    def due(self) -> bool:
        return bool(asides.untended(self.task))

    async def do(self) -> None:
        for aside, command in asides.untended(self.task):
            await (self._launch(aside) if command == "launch" else self._signal(aside, command))
            self.carrier.apply(asides.tended, aside, command)

    async def _launch(self, aside: Aside) -> None:
        with suppress(WorkflowAlreadyStartedError):
            await workflow.start_child_workflow(
                AsideWorkflow.run,
                asides.task_of(self.task, aside),
                id=self.task.assignment.aside_workflow_id(aside.id),
                task_timeout=WORKFLOW_TASK_TIMEOUT,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,  # or continuing as new would end it
            )

    async def _signal(self, aside: Aside, command: str) -> None:
        with suppress(FailureError):  # it has just finished
            await workflow.get_external_workflow_handle(self.task.assignment.aside_workflow_id(aside.id)).signal(
                command
            )
