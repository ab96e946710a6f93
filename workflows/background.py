"""Reconcilers: loops that run beside a task's steps, so that a long turn delays neither its status nor its news."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime, timedelta

from temporalio import workflow

from a2d2.activities.environment.preparing import check_base
from a2d2.activities.forge.forge_sync import read_forge, subscribe
from a2d2.activities.forge.notifications import send_notifications
from a2d2.activities.task.status import publish
from a2d2.domain.names import NEED, STATUS
from a2d2.domain.queue.slots import Need
from a2d2.domain.task.rules import environments, forge_sync, notifications, slots
from a2d2.domain.task.rules.retries import backoff
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import state_of
from a2d2.domain.task.status import Status
from a2d2.workflows.runtime import Failed, WorkflowContext, signal, wait

LAST_TRIES = 6


class Reconciler(ABC):
    outlasts_ending = False
    """Whether it goes on while the task winds up. The others stop, and leave the last word to `insist`."""

    def __init__(self, ctx: WorkflowContext) -> None:
        self.ctx = ctx

    @property
    def task(self) -> Task:
        return self.ctx.task

    @abstractmethod
    def due(self) -> bool: ...

    def alarm(self) -> datetime | None:
        """When it will become due by time alone."""
        return None

    def urgent(self) -> bool:
        """Whether to try again at once although the last try failed."""
        return False

    @abstractmethod
    async def do(self) -> None: ...

    async def attempt(self, failures: int) -> timedelta | None:
        """A chore that fails stops no work. Returns how long to leave it, if it did."""
        try:
            await self.do()
        except Failed as failed:
            return backoff(failed.failure, failures + 1)
        return None

    async def insist(self) -> None:
        """For the last word of a workflow, which must close in the end whatever is broken."""
        for failures in range(LAST_TRIES):
            if not self.due():
                return
            if pause := await self.attempt(failures):
                await workflow.sleep(pause)


class Background:
    def __init__(self, ctx: WorkflowContext, kinds: Iterable[type[Reconciler]]) -> None:
        self.ctx = ctx
        self.finishing = False
        self.reconcilers = {kind: kind(ctx) for kind in kinds}
        self.running = [asyncio.create_task(self._keep(reconciler)) for reconciler in self.reconcilers.values()]

    async def finish(self, *last: type[Reconciler]) -> None:
        """Lets what is under way end, and then does only the `last`, in that order."""
        self.finishing = True
        await asyncio.gather(*self.running)
        for kind in last:
            await self.reconcilers[kind].insist()

    def _stopping(self, reconciler: Reconciler) -> bool:
        return self.finishing or (self.ctx.task.ending is not None and not reconciler.outlasts_ending)

    async def _keep(self, reconciler: Reconciler) -> None:
        failures = 0
        while not self._stopping(reconciler):
            if not reconciler.due():
                await self._rest(reconciler, reconciler.alarm())
            elif pause := await reconciler.attempt(failures):
                failures += 1
                await wait(lambda: self._stopping(reconciler) or reconciler.urgent(), until=workflow.now() + pause)
            else:
                failures = 0

    async def _rest(self, reconciler: Reconciler, alarm: datetime | None) -> None:
        await wait(lambda: self._stopping(reconciler) or reconciler.due() or reconciler.alarm() != alarm, until=alarm)


class StatusPublisher(Reconciler):
    published: Task | None = None

    def due(self) -> bool:
        if self.published is not None and self.published is not self.task and self.task.looks_like(self.published):
            self.published = self.task
        return self.task is not self.published

    async def do(self) -> None:
        task = self.task
        try:
            workflow.upsert_memo({STATUS: await self.ctx.call(publish)})
        except Failed as failed:
            # The memo shows the state and the cause even so, since nothing else may be able to.
            status, cause = workflow.memo_value(STATUS, type_hint=Status), failed.failure.message
            status = status if state_of(task) == status.state else status.but(state=state_of(task), reason=cause)
            workflow.upsert_memo({STATUS: status.but(last_error=cause)})
            raise
        self.published = task


class Notifier(Reconciler):
    headline: object = None
    tried: frozenset[str] = frozenset()

    def due(self) -> bool:
        return bool(self._due_ids()) or notifications.headline(self.task) != self.headline

    def alarm(self) -> datetime | None:
        return min((notification.due for notification in self.task.outbox if notification.due), default=None)

    def urgent(self) -> bool:
        """A new notice may be a notification, which needs no forge."""
        return not self._due_ids() <= self.tried

    async def do(self) -> None:
        headline, self.tried = notifications.headline(self.task), self._due_ids()
        result = await self.ctx.call(send_notifications)
        self.ctx.apply(notifications.notified, result)
        if result.failure:
            raise Failed(result.failure)
        self.headline = headline

    def _due_ids(self) -> frozenset[str]:
        return frozenset(notification.id for notification in notifications.due(self.task, workflow.now()))


class WatchSubscription(Reconciler):
    subscribed: object = None

    def due(self) -> bool:
        return forge_sync.subscriptions_of(self.task) != self.subscribed

    async def do(self) -> None:
        subscriptions = forge_sync.subscriptions_of(self.task)
        await self.ctx.call(subscribe)
        self.subscribed = subscriptions


class ForgeSync(Reconciler):
    def due(self) -> bool:
        return self.task.sync_at is not None and self.task.sync_at <= workflow.now()

    def alarm(self) -> datetime | None:
        return self.task.sync_at

    async def do(self) -> None:
        self.ctx.apply(lambda task: task.but(sync_at=None))  # first, so that a ring during the look is not lost
        await self.ctx.do(
            read_forge,
            lambda task, snapshot: forge_sync.apply_snapshot(task, snapshot, workflow.now()),
            lambda task, failure: forge_sync.read_failed(task, failure, workflow.now()),
        )


ASK_AGAIN = timedelta(minutes=10)
"""A queue that is terminated says no goodbye, and a task must not wait on it for ever."""


class SlotRequester(Reconciler):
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
            self.ctx.apply(slots.leave)
        self.told, self.told_at = slot.need, workflow.now()


class BaseChecker(Reconciler):
    def due(self) -> bool:
        return environments.needs_base_check(self.task)

    async def do(self) -> None:
        assert self.task.environment, "only a task with an environment has a check"
        check_id = self.task.environment.check_id

        def is_pointless() -> bool:
            environment = self.task.environment
            return self.task.ending is not None or environment is None or environment.check_id != check_id

        checking = asyncio.create_task(
            self.ctx.do(
                check_base,
                environments.base_checked,
                lambda task, failure: environments.base_check_failed(task, check_id, failure),
            )
        )
        await workflow.wait_condition(lambda: checking.done() or is_pointless())
        if not checking.cancel():
            checking.result()
