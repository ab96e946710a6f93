"""The chore of telling a task's queue what the task needs."""

from datetime import datetime, timedelta

from temporalio import workflow

from a2d2.domain.names import NEED
from a2d2.domain.rules import slots
from a2d2.domain.slots import Need
from a2d2.workflows.background import Chore
from a2d2.workflows.calling import signal

ASK_AGAIN = timedelta(minutes=10)
"""A queue that is terminated says no goodbye, and a task must not wait on it for ever."""


class Queueing(Chore):
    told: Need | None = None
    told_at: datetime | None = None

    def due(self) -> bool:
        slot, alarm = self.task.slot, self.alarm()
        return slot is not None and (slot.need != self.told or (alarm is not None and alarm <= workflow.now()))

    def alarm(self) -> datetime | None:
        waiting = self.task.lacks_slot and self.told is not None and self.told.wants_slot
        return self.told_at + ASK_AGAIN if waiting and self.told_at else None

    async def do(self) -> None:
        slot, queue = self.task.slot, self.task.assignment.queue
        assert slot, "it is due only for a task that has a slot to ask for"
        assert queue, "a slot comes from a queue"
        if not await signal(queue, NEED, slot.need):
            self.carrier.apply(slots.leave)
        self.told, self.told_at = slot.need, workflow.now()
