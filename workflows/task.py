"""The task workflow: choose the next step, do it, fold the result in. Beside that, it publishes and listens."""

import asyncio
from collections.abc import Sequence

from temporalio import workflow
from temporalio.common import RawValue

from a2d2.domain.agenda import next_step
from a2d2.domain.commands import parse_command
from a2d2.domain.errors import Problem
from a2d2.domain.names import RING, STATUS, TASK_WORKFLOW
from a2d2.domain.rules import sightings, steering
from a2d2.domain.status import Status
from a2d2.domain.task import Task
from a2d2.workflows.calling import history_is_long
from a2d2.workflows.carrier import Carrier
from a2d2.workflows.chores import Chores
from a2d2.workflows.steps import STEPS, wind_up


@workflow.defn(name=TASK_WORKFLOW)
class TaskWorkflow:
    @workflow.init
    def __init__(self, task: Task) -> None:
        self.carrier = Carrier(task)

    @workflow.run
    async def run(self, task: Task) -> Status:
        chores = Chores(self.carrier)
        work = asyncio.create_task(self.work())
        await workflow.wait_condition(lambda: work.done() or self.carrier.task.ending is not None)
        if work.done():
            work.result()
        work.cancel()  # only an ending interrupts a step
        await chores.finish()
        if not self.carrier.task.ending:
            workflow.continue_as_new(self.carrier.task, memo={STATUS: self.status()})
        await wind_up(self.carrier)
        await chores.sign_off()
        return self.status()

    async def work(self) -> None:
        while not (self.carrier.task.ending or history_is_long()):
            await STEPS[next_step(self.carrier.task)](self.carrier)

    @workflow.signal(dynamic=True)
    def hear(self, name: str, arguments: Sequence[RawValue]) -> None:
        """Records, and never raises: a handler that did would wedge the task."""
        if name == RING:
            self.carrier.apply(sightings.look_by, workflow.now())
            return
        try:
            self.carrier.apply(steering.obey, parse_command(name, [each.payload.data for each in arguments]))
        except Problem as problem:
            workflow.logger.warning("Dropped a signal: %s", problem)

    @workflow.query(name=STATUS)
    def status(self) -> Status:
        return workflow.memo_value(STATUS, type_hint=Status)
