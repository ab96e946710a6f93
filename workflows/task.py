"""The task workflow: choose the next step, do it, fold the result in. Beside that, it publishes and listens."""

from collections.abc import Sequence

from temporalio import workflow
from temporalio.common import RawValue

from a2d2.domain.names import STATUS, TASK_WORKFLOW
from a2d2.domain.status import Status
from a2d2.domain.task import Task
from a2d2.workflows.background import Background
from a2d2.workflows.carrier import Carrier
from a2d2.workflows.chores import Announcing, Looking, Publishing, Subscribing
from a2d2.workflows.family import tell_parent
from a2d2.workflows.queueing import Queueing
from a2d2.workflows.steps import take_steps, wind_up
from a2d2.workflows.tending import Tending


@workflow.defn(name=TASK_WORKFLOW)
class TaskWorkflow:
    @workflow.init
    def __init__(self, task: Task) -> None:
        self.carrier = Carrier(task)

    @workflow.run
    async def run(self, task: Task) -> Status:
        carrier = self.carrier
        publishing, announcing = Publishing(carrier), Announcing(carrier)
        tending, subscribing, queueing = Tending(carrier), Subscribing(carrier), Queueing(carrier)
        background = Background(carrier, [publishing, announcing, tending, subscribing, Looking(carrier), queueing])
        await take_steps(carrier, until=lambda task: task.ending is not None)
        if not carrier.task.ending:
            await background.finish()
        if not carrier.task.ending:  # still
            workflow.continue_as_new(carrier.task, memo={STATUS: self.status()})
        await wind_up(carrier)
        await background.finish()
        # Publishing comes again last, so that commands which came meanwhile still get their receipts.
        for chore in tending, subscribing, publishing, queueing, announcing, publishing:
            await chore.insist()
        await tell_parent(carrier.task, self.status())
        return self.status()

    @workflow.signal(dynamic=True)
    def hear(self, name: str, arguments: Sequence[RawValue]) -> None:
        self.carrier.hear(name, [each.payload.data for each in arguments])

    @workflow.query(name=STATUS)
    def status(self) -> Status:
        return workflow.memo_value(STATUS, type_hint=Status)
