"""Gives every attempt at an activity a heartbeat, errors as values, and a retry if its worker dies."""

import asyncio
import logging
import os
import socket
import time
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from temporalio import activity
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client, WorkflowExecution
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from a2d2.adapters.journal.transcript import Superseded
from a2d2.config.files import take_lock
from a2d2.config.home import Home
from a2d2.domain.errors import Problem
from a2d2.domain.failures import Failure
from a2d2.domain.names import TASK_QUEUE
from a2d2.workflows.runtime import HEARTBEAT_TIMEOUT

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 0.5
HEARTBEAT_LAG_SECONDS = 2
"""The last heartbeat that reached Temporal may be that much older than the last one made."""
HEARTBEATS_PER_LONG_TIMEOUT = 3
TOUCH_SECONDS = 2

RUNNING = f"ExecutionStatus = 'Running' AND TaskQueue = '{TASK_QUEUE}'"
UNDER_WAY = (
    PendingActivityState.PENDING_ACTIVITY_STATE_STARTED,
    PendingActivityState.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED,
)


class Attempts(Interceptor):
    """Holds a lock, named after this worker's identity in Temporal, for as long as the worker lives.

    Temporal notices a dead worker only when heartbeats have been missing for a while. The next worker on this machine
    knows at once, from the free lock, and fails that worker's attempts so that they are retried without the wait.
    """

    def __init__(self, home: Home, machine: str | None) -> None:
        self.identity = f"{os.getpid()}-{uuid4().hex[:8]}@{machine or socket.gethostname()}"
        self.folder = home.run / "workers"
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f"{self.identity}.new"  # under its real name, it must never be seen unlocked
        self.lock = draft.open("w")
        take_lock(self.lock, wait=True)
        draft.rename(draft.with_suffix(".lock"))

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Attempt(next)

    async def keep_touching_lock(self) -> None:
        while True:
            with suppress(OSError):
                os.utime(self.lock.fileno())
            await asyncio.sleep(TOUCH_SECONDS)

    def is_at_work_here(self, identity: str) -> bool:
        """Whether that is a worker of this home, and neither dead nor frozen."""
        with suppress(OSError):
            silent_seconds = time.time() - (self.folder / f"{identity}.lock").stat().st_mtime
            return silent_seconds < HEARTBEAT_TIMEOUT.total_seconds()
        return False

    async def fail_orphans(self, client: Client) -> None:
        """Fails dead workers' attempts. It asks Temporal for them, since a worker can die before it receives one."""
        dead = {lock.stem: lock for lock in self.folder.glob("*.lock") if _is_free(lock)}
        if not dead:
            return
        with suppress(RPCError):  # their timeouts will end them
            runs = [run async for run in client.list_workflows(RUNNING)]
            await asyncio.gather(*(_fail_attempts(client, run, dead) for run in runs))
            for lock in dead.values():
                lock.unlink(missing_ok=True)


def machine_of(identity: str) -> str:
    return identity.partition("@")[2]


def _is_free(lock: Path) -> bool:
    with suppress(OSError), lock.open() as file:  # its worker lives, or another has removed it
        return take_lock(file, wait=False)
    return False


async def _fail_attempts(client: Client, run: WorkflowExecution, dead: Container[str]) -> None:
    description = await client.get_workflow_handle(run.id, run_id=run.run_id).describe()
    for pending in description.raw_description.pending_activities:
        if pending.state in UNDER_WAY and pending.last_worker_identity in dead:
            attempt = client.get_async_activity_handle(
                workflow_id=run.id, run_id=run.run_id, activity_id=pending.activity_id
            )
            with suppress(RPCError):  # it has just ended
                await attempt.fail(ApplicationError("Its worker died."))


class _Attempt(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        heartbeat = _Heartbeat()
        try:
            return await super().execute_activity(input)
        except ApplicationError:  # meant for Temporal or the workflow as it is
            raise
        except Superseded:
            raise ApplicationError("A later attempt has taken over.") from None
        except RPCError as error:  # Temporal is restarting, which is no fault of the task's
            raise ApplicationError(f"Temporal did not take a call: {error}") from None
        except Exception as error:
            if not isinstance(error, Problem):
                logger.exception("%s failed", activity.info().activity_type)
            failure = Failure.of(error)
            raise ApplicationError(failure.message, failure, type="Failure", non_retryable=True) from None
        finally:
            heartbeat.stop()


class _Heartbeat:
    """Sends an attempt's heartbeats, and cancels it after a silence so long that Temporal may have given it up.

    The journal fences off such an attempt, but files and git do not. A timer, unlike a sleeping task, runs before
    whatever else a woken worker was waiting for, so the attempt does nothing more in a clone that has moved on.
    """

    def __init__(self) -> None:
        self.attempt = asyncio.current_task()
        self.loop = asyncio.get_running_loop()
        timeout = activity.info().heartbeat_timeout or HEARTBEAT_TIMEOUT
        seconds = timeout.total_seconds()
        self.period_seconds = (
            seconds / HEARTBEATS_PER_LONG_TIMEOUT if timeout > HEARTBEAT_TIMEOUT else HEARTBEAT_SECONDS
        )
        self.given_up_seconds = seconds - HEARTBEAT_LAG_SECONDS
        self.timer = self.loop.call_later(self.period_seconds, self._beat)

    def stop(self) -> None:
        self.timer.cancel()

    def _beat(self) -> None:
        if self.attempt and self.loop.time() - self.timer.when() > self.given_up_seconds:
            self.attempt.cancel()
        else:
            self.timer = self.loop.call_later(self.period_seconds, self._beat)
            activity.heartbeat()
