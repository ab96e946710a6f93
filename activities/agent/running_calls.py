"""Keeps a tool call running when Temporal gives up its attempt, so that a retry on this worker gets the result.

That happens whenever a machine sleeps. A retry on another worker does not find the call, and kills its process.
"""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import datetime

from temporalio import activity
from temporalio.service import RPCError

from a2d2.activities.agent.tools.base import FoundTools
from a2d2.adapters.journal.transcript import Started
from a2d2.adapters.sandbox.processes import Process
from a2d2.adapters.temporal.runs import CALL_TIMEOUT

UNCLAIMED_SECONDS = 60
"""How long a call, or its result, is kept while no attempt waits for it."""

_by_mark: dict[tuple[datetime, Process | None], "RunningCall"] = {}


class RunningCall:
    def __init__(self, run: Callable[["RunningCall"], Coroutine[None, None, str | FoundTools]]) -> None:
        self._running = asyncio.create_task(run(self))
        self._mark: tuple[datetime, Process | None] | None = None
        self._waiting = 0
        self._expiry: asyncio.Task[None] | None = None

    @staticmethod
    def find(started: Started) -> "RunningCall | None":
        return _by_mark.get((started.since, started.process))

    def keep_as(self, started: Started) -> None:
        """Lets a retry find the call by its mark in the journal."""
        self._mark = (started.since, started.process)
        _by_mark[self._mark] = self

    def forget(self) -> None:
        if self._mark:
            _by_mark.pop(self._mark, None)
        if self._expiry:
            self._expiry.cancel()

    async def result(self) -> str | FoundTools:
        """Waits for the result. Call `forget` once that is in the journal."""
        self._waiting += 1
        try:
            await asyncio.wait([self._running])
        except asyncio.CancelledError:
            details = activity.cancellation_details()
            if self._mark is None or activity.is_worker_shutdown() or (details and details.cancel_requested):
                self._end()
                await asyncio.wait([self._running])
            raise
        finally:
            self._waiting -= 1
            if self._expiry:
                self._expiry.cancel()
            self._expiry = asyncio.create_task(self._end_unless_claimed())
        if self._running.exception():
            self.forget()  # the next turn must not fail in the same way
        return self._running.result()

    async def _end_unless_claimed(self) -> None:
        if self._running.done() or await _may_be_retried():
            await asyncio.sleep(UNCLAIMED_SECONDS)
        if not self._waiting:
            self._end()

    def _end(self) -> None:
        self.forget()
        self._running.cancel()


async def _may_be_retried() -> bool:
    """Whether Temporal still has the current activity. It does not once the workflow has been terminated."""
    info = activity.info()
    workflow = activity.client().get_workflow_handle(info.workflow_id or "", run_id=info.workflow_run_id)
    with suppress(RPCError):
        run = await workflow.describe(rpc_timeout=CALL_TIMEOUT)
        pending = {each.activity_id for each in run.raw_description.pending_activities}
        return run.close_time is None and info.activity_id in pending
    return True
