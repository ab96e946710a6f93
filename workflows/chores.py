"""What goes on beside a task's steps, so that a long turn keeps nobody waiting for its status or for news."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import FailureError, WorkflowAlreadyStartedError

from a2d2.activities.publishing import publish
from a2d2.activities.watching import look, subscribe
from a2d2.domain.commands import End
from a2d2.domain.names import STATUS, WORKFLOW_TASK_TIMEOUT
from a2d2.domain.rules import asides, sightings
from a2d2.domain.rules.sightings import subscription_of
from a2d2.domain.states import state_of
from a2d2.domain.status import Status
from a2d2.domain.task import Aside, Task
from a2d2.domain.watches import Subscription
from a2d2.workflows.aside import AsideWorkflow
from a2d2.workflows.calling import Failed, wait
from a2d2.workflows.carrier import Carrier

PAUSE_AFTER_FAILURE = timedelta(seconds=10)
LAST_TRIES = 6


class Chores:
    def __init__(self, carrier: Carrier) -> None:
        self.carrier = carrier
        self.finishing = False
        self.published: Task | None = None
        self.subscribed: Subscription | None = None
        self.running = [
            asyncio.create_task(self._whenever(self._unpublished, self._publish)),
            asyncio.create_task(self._whenever(self._unsubscribed, self._subscribe)),
            asyncio.create_task(self._whenever(self._unlaunched, self._launch)),
            asyncio.create_task(self._keep_looking()),
        ]

    async def finish(self) -> None:
        """Lets what is under way end, and starts no more."""
        self.finishing = True
        await asyncio.gather(*self.running)

    async def sign_off(self) -> None:
        """The last word, once the task is over and wound up. Commands that come meanwhile still get their receipts."""
        for aside in self.carrier.task.asides:
            with suppress(FailureError):  # it has just finished, or was never launched
                await workflow.get_external_workflow_handle(self._workflow_id(aside)).signal(End().command)
        await self._insist(self._subscribe)
        while self._unpublished() and await self._insist(self._publish):
            pass

    @property
    def _stopping(self) -> bool:
        return self.finishing or self.carrier.task.ending is not None

    def _unpublished(self) -> bool:
        return self.carrier.task is not self.published

    def _unsubscribed(self) -> bool:
        return subscription_of(self.carrier.task) != self.subscribed

    def _unlaunched(self) -> bool:
        return not all(aside.launched for aside in self.carrier.task.asides)

    def _workflow_id(self, aside: Aside) -> str:
        return self.carrier.task.assignment.aside_workflow_id(aside.id)

    async def _launch(self) -> None:
        task = self.carrier.task
        aside = next(aside for aside in task.asides if not aside.launched)
        with suppress(WorkflowAlreadyStartedError):
            await workflow.start_child_workflow(
                AsideWorkflow.run,
                asides.task_of(task, aside),
                id=self._workflow_id(aside),
                task_timeout=WORKFLOW_TASK_TIMEOUT,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,  # or continuing as new would end it
            )
        self.carrier.apply(asides.launched, aside)

    async def _publish(self) -> None:
        task = self.carrier.task
        workflow.upsert_memo({STATUS: await self.carrier.call(publish)})
        self.published = task

    async def _subscribe(self) -> None:
        subscription = subscription_of(self.carrier.task)
        await self.carrier.call(subscribe)
        self.subscribed = subscription

    async def _whenever(self, due: Callable[[], bool], chore: Callable[[], Awaitable[None]]) -> None:
        while True:
            await wait(lambda: self._stopping or due())
            if self._stopping:
                return
            if not await self._worked(chore):
                await wait(lambda: self._stopping, until=workflow.now() + PAUSE_AFTER_FAILURE)

    async def _insist(self, chore: Callable[[], Awaitable[None]]) -> bool:
        for _ in range(LAST_TRIES):
            if await self._worked(chore):
                return True
            await workflow.sleep(PAUSE_AFTER_FAILURE)
        return False

    async def _keep_looking(self) -> None:
        while not self._stopping:
            await self._look_when_due()

    async def _look_when_due(self) -> None:
        carrier, due = self.carrier, self.carrier.task.look_at
        if due is None or due > workflow.now():
            await wait(lambda: self._stopping or carrier.task.look_at != due, until=due)
            return
        carrier.task = carrier.task.but(look_at=None)  # first, so that a ring during the look is not lost
        await carrier.do(
            look,
            lambda task, sighting: sightings.see(task, sighting, workflow.now()),
            lambda task, failure: sightings.unseen(task, failure, workflow.now()),
        )

    async def _worked(self, chore: Callable[[], Awaitable[None]]) -> bool:
        """A chore that fails stops no work. The memo shows the state and the cause, since nothing else may."""
        try:
            await chore()
        except Failed as failed:
            status, cause = workflow.memo_value(STATUS, type_hint=Status), failed.failure.message
            state = state_of(self.carrier.task)
            status = status if state == status.state else status.but(state=state, reason=cause)
            workflow.upsert_memo({STATUS: status.but(last_error=cause)})
            return False
        return True
