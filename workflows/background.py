"""Reconcilers: loops that run beside a task's steps, so that a long turn delays neither status nor notifications."""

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
from a2d2.workflows.runtime import Failed, WorkflowContext, longer, signal, wait

FLUSH_ATTEMPTS = 6


class Reconciler(ABC):
    """Keeps one thing outside the workflow up to date with the task: `do` runs whenever `due` holds."""

    runs_during_clean_up = False
    """Whether it keeps running once the task is over. The others stop then, and may be run once more by `flush`."""
    finishing = False
    """Set when this run of the workflow is about to close or continue as new, and is waiting for `do` to return."""

    def __init__(self, ctx: WorkflowContext) -> None:
        self.ctx = ctx

    @property
    def task(self) -> Task:
        return self.ctx.task

    @abstractmethod
    def due(self) -> bool: ...

    def due_at(self) -> datetime | None:
        """The time at which it becomes due even if the task does not change."""
        return None

    def skips_backoff(self) -> bool:
        """Whether to try again at once although the last try failed."""
        return False

    @abstractmethod
    async def do(self) -> None: ...

    async def attempt(self, failures: int) -> timedelta | None:
        """Runs `do` once, and returns the backoff if it failed. A reconciler's failure does not stop the task."""
        try:
            await self.do()
        except Failed as failed:
            return backoff(failed.failure, failures + 1)
        return None

    async def flush(self) -> None:
        """Does what is still due before the workflow closes. Attempts are limited, so that it always does close."""
        for failures in range(FLUSH_ATTEMPTS):
            if not self.due():
                return
            if pause := await self.attempt(failures):
                await workflow.sleep(pause)


class Background:
    """Runs each reconciler in a loop of its own."""

    def __init__(self, ctx: WorkflowContext, kinds: Iterable[type[Reconciler]]) -> None:
        self.ctx = ctx
        self.reconcilers = {kind: kind(ctx) for kind in kinds}
        self.running = [asyncio.create_task(self._loop(reconciler)) for reconciler in self.reconcilers.values()]

    async def finish(self, *last: type[Reconciler]) -> None:
        """Stops the loops, waits for what they are doing, and then flushes the `last`, in that order."""
        for reconciler in self.reconcilers.values():
            reconciler.finishing = True
        await asyncio.gather(*self.running)
        for kind in last:
            await self.reconcilers[kind].flush()

    def _stopping(self, reconciler: Reconciler) -> bool:
        return reconciler.finishing or (self.ctx.task.ending is not None and not reconciler.runs_during_clean_up)

    async def _loop(self, reconciler: Reconciler) -> None:
        failures = 0
        while not self._stopping(reconciler):
            if not reconciler.due():
                await self._wait_until_due(reconciler, reconciler.due_at())
            elif pause := await reconciler.attempt(failures):
                failures += 1
                await wait(
                    lambda: self._stopping(reconciler) or reconciler.skips_backoff(), until=workflow.now() + pause
                )
            else:
                failures = 0

    async def _wait_until_due(self, reconciler: Reconciler, due_at: datetime | None) -> None:
        await wait(
            lambda: self._stopping(reconciler) or reconciler.due() or reconciler.due_at() != due_at, until=due_at
        )


class StatusPublisher(Reconciler):
    """Publishes the task's status, and keeps it in the workflow's memo."""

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

    def due_at(self) -> datetime | None:
        return min((notification.due for notification in self.task.outbox if notification.due), default=None)

    def skips_backoff(self) -> bool:
        """A new notification does not wait for the backoff, since it may not need the forge that failed."""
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

    def due_at(self) -> datetime | None:
        return self.task.sync_at

    async def do(self) -> None:
        self.ctx.apply(lambda task: task.but(sync_at=None))  # first, so that a wake-up during the sync is not lost
        await self.ctx.do(
            read_forge,
            lambda task, snapshot: forge_sync.apply_snapshot(task, snapshot, workflow.now()),
            lambda task, failure: forge_sync.read_failed(task, failure, workflow.now()),
        )


ASK_AGAIN = timedelta(minutes=10)
"""When a waiting task first repeats its request. A terminated queue sends no signal, so this is how it finds out."""


class SlotRequester(Reconciler):
    sent: Need | None = None
    sent_at: datetime | None = None
    period = ASK_AGAIN

    def due(self) -> bool:
        slot, due_at = self.task.slot, self.due_at()
        return slot is not None and (slot.need != self.sent or (due_at is not None and due_at <= workflow.now()))

    def due_at(self) -> datetime | None:
        waiting = self.task.lacks_slot and self.sent is not None and self.sent.wants_slot
        return self.sent_at + self.period if waiting and self.sent_at else None

    async def do(self) -> None:
        slot, queue = self.task.slot, self.task.assignment.queue
        assert slot, "it is due only for a task that has a slot to ask for"
        assert queue, "a slot comes from a queue"
        if not await signal(queue, NEED, slot.need):
            self.ctx.apply(slots.leave)
        self.period = longer(self.period) if slot.need == self.sent else ASK_AGAIN
        self.sent, self.sent_at = slot.need, workflow.now()


class BaseChecker(Reconciler):
    """Runs the project's check on the base commit."""

    def due(self) -> bool:
        return environments.needs_base_check(self.task)

    async def do(self) -> None:
        assert self.task.environment, "only a task with an environment has a check"
        check_id = self.task.environment.check_id

        def should_cancel() -> bool:
            if self.finishing:  # a test suite would hold up continue-as-new; the next run starts the check again
                return True
            environment = self.task.environment
            return self.task.ending is not None or environment is None or environment.check_id != check_id

        checking = asyncio.create_task(
            self.ctx.do(
                check_base,
                environments.base_checked,
                lambda task, failure: environments.base_check_failed(task, check_id, failure),
            )
        )
        await workflow.wait_condition(lambda: checking.done() or should_cancel())
        if not checking.cancel():
            checking.result()
