"""On one of several machines: records the machine's heartbeats, and restores and saves its tasks' checkpoints."""

import asyncio
import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from a2d2.activities.context import ActivityContext
from a2d2.activities.registry import all_activities
from a2d2.activities.task import checkpoints, side_conversations, workspace
from a2d2.adapters.journal.fleet import Fleet
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.service.locks import one_at_a_time
from a2d2.adapters.temporal.runs import CALL_TIMEOUT
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.task.assignment import StartRequest
from a2d2.domain.task.machines import Lack
from a2d2.domain.task.state import Task
from a2d2.workflows.runtime import MOVED

logger = logging.getLogger(__name__)


class Membership(Interceptor):
    """Intercepts the activities on this machine's own task queue."""

    def __init__(self, home: Home, name: str, client: Client) -> None:
        self.home = home
        self.name = name
        self.client = client
        self.steady = False
        self.last_error: str | None = None
        self.running: Counter[str] = Counter()
        """Activities under way, by task. One that has had any since the last heartbeat is there with 0."""

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _OnThisMachine(next, self)

    @contextmanager
    def counting(self, task: str) -> Iterator[None]:
        self.running[task] += 1
        try:
            yield
        finally:
            self.running[task] -= 1

    async def keep_beating(self) -> None:
        while True:
            await asyncio.sleep(current_settings(self.home, None)[0].machine.beat_seconds)
            await self.beat()

    async def beat(self) -> None:
        tasks, self.running = len(self.running), +self.running
        try:
            # A machine that cannot reach Temporal does no work, and must not keep its tasks from one that can.
            await self.client.service_client.check_health(timeout=CALL_TIMEOUT)
            await asyncio.to_thread(self._record, tasks)
        except (Problem, RPCError) as error:
            if str(error) != self.last_error:
                logger.warning("This machine left no heartbeat, and keeps trying: %s", error)
            self.steady, self.last_error = False, str(error)
        else:
            if not self.steady:
                logger.info("This machine takes tasks as %s", self.name)
            self.steady, self.last_error = True, None

    async def is_another_live_machine(self, name: str) -> bool:
        return name != self.name and await asyncio.to_thread(lambda: self._fleet().is_live(name))

    def _record(self, tasks: int) -> None:
        self._fleet().beat(self.name, path=os.environ.get("PATH", os.defpath), tasks=tasks, steady=self.steady)

    def _fleet(self) -> Fleet:
        settings, _ = current_settings(self.home, None)
        return Fleet(Journal.open(self.home, settings), settings.machine)


class _OnThisMachine(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, membership: Membership) -> None:
        super().__init__(next)
        self.membership = membership

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        match input.args:
            case [StartRequest(ref=ref, is_dry_run=False)]:
                with self.membership.counting(ref.workflow_id):
                    return await super().execute_activity(input)
            case [Task() as task] if not all_activities()[activity.info().activity_type].needs_clone:
                await _restore_if_lacking(task, "documents")
                result = await super().execute_activity(input)
                if input.fn is workspace.clean_up:
                    checkpoints.retire(ActivityContext(task))
                return result
            case [Task() as task]:
                with self.membership.counting(task.assignment.ref.workflow_id):
                    return await self._with_checkpoint(input, task)
        return await super().execute_activity(input)

    async def _with_checkpoint(self, input: ExecuteActivityInput, task: Task) -> Any:
        await _restore_if_lacking(task, "documents")
        await _restore_if_lacking(task, "clone")
        if task.on_a_copy and task.set_up and task.assignment.moves:
            await side_conversations.copy_clone(ActivityContext(task))
        result = await super().execute_activity(input)
        try:
            if not task.on_a_copy:
                await checkpoints.save(ActivityContext(task))
        except Unavailable as error:
            # As a failure it would cost the workflow this result. Another attempt arrives at the same one.
            raise ApplicationError(f"The checkpoint was not saved: {error}") from None
        return result


async def _restore_if_lacking(task: Task, needed: Lack) -> None:
    ctx = ActivityContext(task)
    if _lacking(ctx) != needed:
        return
    async with one_at_a_time(ctx.home, f"{needed}-{task.assignment.id}"):
        if _lacking(ctx) == needed == "documents":
            await checkpoints.restore_documents(task)
            ctx.fleet.restored(task.assignment, lacks="clone")
        elif _lacking(ctx) == needed:
            await checkpoints.restore_clone(task)
            ctx.fleet.restored(task.assignment, lacks=None)


def _lacking(ctx: ActivityContext) -> Lack | None:
    placement = ctx.fleet.placement(ctx.assignment)
    if placement.moves != ctx.assignment.moves:
        raise ApplicationError(f"The task has moved to {placement.machine}.", type=MOVED, non_retryable=True)
    return placement.lacks
