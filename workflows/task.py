"""The task workflow: choose the next step, do it, fold the result in. Beside that, it publishes and listens."""

from collections.abc import Sequence

from temporalio import workflow
from temporalio.common import RawValue

from a2d2.domain.names import STATUS, TASK_WORKFLOW
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import Status
from a2d2.workflows.background import Announcing, Background, BaseChecker, Looking, Publishing, Queueing, Subscribing
from a2d2.workflows.children import RollCall, Tending, tell_parent
from a2d2.workflows.runtime import Carrier
from a2d2.workflows.steps import take_steps, wind_up

CHORES = (Publishing, Announcing, Tending, Subscribing, Looking, Queueing, RollCall, BaseChecker)

LAST_CHORES = (Tending, Publishing, Subscribing, Queueing, Announcing, Publishing)
"""Publishing comes again last, so that commands which came meanwhile still get their receipts."""


@workflow.defn(name=TASK_WORKFLOW)
class TaskWorkflow:
    @workflow.init
    def __init__(self, task: Task) -> None:
        self.carrier = Carrier(task)

    @workflow.run
    async def run(self, task: Task) -> Status:
        chores = Background(self.carrier, CHORES)
        await take_steps(self.carrier, until=lambda task: task.ending is not None)
        if not self.carrier.task.ending:
            await chores.finish()
        if not self.carrier.task.ending:  # still
            workflow.continue_as_new(self.carrier.task, memo={STATUS: self.status()})
        await wind_up(self.carrier)
        await chores.finish(*LAST_CHORES)
        await tell_parent(self.carrier.task, self.status())
        return self.status()

    @workflow.signal(dynamic=True)
    def hear(self, name: str, arguments: Sequence[RawValue]) -> None:
        self.carrier.hear(name, [each.payload.data for each in arguments])

    @workflow.query(name=STATUS)
    def status(self) -> Status:
        return workflow.memo_value(STATUS, type_hint=Status)
