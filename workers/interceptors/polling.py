"""Does for the watches' polling what heartbeats do for other activities, with calls that Temporal Cloud does not bill.

Polling lasts for ever, so its heartbeats are minutes apart. Instead each worker reads what Temporal holds of every
watch. It cancels its own attempts that are no longer wanted, and fails those that no worker is running.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import Context, copy_context
from typing import Any, NamedTuple

from temporalio import activity
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from a2d2.activities.registry import all_activities
from a2d2.adapters.temporal.runs import CALL_TIMEOUT
from a2d2.domain.errors import Problem
from a2d2.domain.names import WATCH_WORKFLOW

logger = logging.getLogger(__name__)

CHECK_SECONDS = 3
WATCHES = f"WorkflowType = '{WATCH_WORKFLOW}' AND ExecutionStatus = 'Running'"


class Attempt(NamedTuple):
    workflow_id: str
    run_id: str
    activity_id: str
    number: int


class PollingChecks(Interceptor):
    def __init__(self, client: Client, identity: str, is_at_work: Callable[[str], Awaitable[bool]]) -> None:
        """`is_at_work` says whether another worker, given by its identity, is alive and not frozen."""
        self.client = client
        self.identity = identity
        self.is_at_work = is_at_work
        self.running: dict[Attempt, Context] = {}
        self.suspects: set[Attempt] = set()

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Tracked(next, self)

    async def keep_checking(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            try:
                await self.check()
            except (RPCError, Problem):  # an outage, which others report
                self.suspects = set()
            except Exception:
                logger.exception("Checking the watches failed")

    async def check(self) -> None:
        own = list(self.running)
        watches = {run.id async for run in self.client.list_workflows(WATCHES, rpc_timeout=CALL_TIMEOUT)}
        wanted: dict[Attempt, str] = {}
        for workflow_id in watches.union(attempt.workflow_id for attempt in own):
            wanted |= await self._wanted(workflow_id)
        for attempt in own:
            if attempt not in wanted:
                self.heartbeat(attempt)
        at_work = {each for each in set(wanted.values()) - {self.identity} if await self.is_at_work(each)}
        lost = {attempt for attempt, worker in wanted.items() if not (attempt in self.running or worker in at_work)}
        # Only at the second sight, since an attempt may be on its way to its worker.
        confirmed, self.suspects = lost & self.suspects, lost
        for attempt in confirmed:
            await self._fail(attempt)

    def heartbeat(self, attempt: Attempt) -> None:
        """Sends one heartbeat, whose answer cancels the attempt unless Temporal still wants it."""
        if context := self.running.get(attempt):
            context.run(activity.heartbeat)

    async def _wanted(self, workflow_id: str) -> dict[Attempt, str]:
        """Returns the long-lived attempts that Temporal takes to be running, each with its worker's identity."""
        try:
            run = await self.client.get_workflow_handle(workflow_id).describe(rpc_timeout=CALL_TIMEOUT)
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                return {}
            raise
        long_lived = {name for name, each in all_activities().items() if each.long_lived}
        return {
            Attempt(workflow_id, run.run_id, each.activity_id, each.attempt): each.last_worker_identity
            for each in run.raw_description.pending_activities
            if run.close_time is None
            and each.activity_type.name in long_lived
            and each.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED
        }

    async def _fail(self, attempt: Attempt) -> None:
        handle = self.client.get_async_activity_handle(
            workflow_id=attempt.workflow_id, run_id=attempt.run_id, activity_id=attempt.activity_id
        )
        with suppress(RPCError):  # it has just ended
            await handle.fail(ApplicationError("No worker is running it."), rpc_timeout=CALL_TIMEOUT)


class _Tracked(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, checks: PollingChecks) -> None:
        super().__init__(next)
        self.checks = checks

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        info, running = activity.info(), self.checks.running
        if not all_activities()[info.activity_type].long_lived:
            return await super().execute_activity(input)
        attempt = Attempt(info.workflow_id or "", info.workflow_run_id or "", info.activity_id, info.attempt)
        for replaced in [other for other in running if other.workflow_id == attempt.workflow_id]:
            self.checks.heartbeat(replaced)
        running[attempt] = copy_context()
        try:
            return await super().execute_activity(input)
        finally:
            del running[attempt]
