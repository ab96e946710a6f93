"""What surrounds every attempt at an activity: a heartbeat, a record that it is under way, and errors as values."""

import asyncio
import fcntl
import logging
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from a2d2.adapters.journal.transcript import Superseded
from a2d2.config.home import Home
from a2d2.domain.errors import Problem
from a2d2.domain.failures import Failure

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 0.5


class Attempts(Interceptor):
    """Keeps each attempt's token in a folder that this worker holds a lock on for as long as it lives.

    Temporal notices a dead worker only when heartbeats have been missing for a while. The next worker on this machine
    knows at once, from the free lock, and fails those very attempts so that they are retried without that wait.
    """

    def __init__(self, home: Home) -> None:
        self.folder = home.run / "attempts" / uuid4().hex
        self.folder.mkdir(parents=True)
        self.lock = (self.folder / "lock").open("w")
        fcntl.flock(self.lock, fcntl.LOCK_EX)

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Attempt(next, self.folder)

    async def fail_orphans(self, client: Client) -> None:
        for lock in self.folder.parent.glob("*/lock"):
            with suppress(OSError), lock.open() as file:  # its worker lives, or another has tidied it away
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                await asyncio.gather(*(_fail(client, token.read_bytes()) for token in lock.parent.glob("*.token")))
                shutil.rmtree(lock.parent)


async def _fail(client: Client, token: bytes) -> None:
    with suppress(RPCError, ValueError):  # it had ended, or its timeout will see to it
        await client.get_async_activity_handle(task_token=token).fail(ApplicationError("Its worker died."))


class _Attempt(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, folder: Path) -> None:
        super().__init__(next)
        self.folder = folder

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        token = self.folder / f"{uuid4().hex}.token"
        with suppress(OSError):  # a full disk only makes recovery slower
            token.write_bytes(activity.info().task_token)
        heartbeat = asyncio.create_task(_beat())
        try:
            return await super().execute_activity(input)
        except Superseded:
            raise ApplicationError("A later attempt has taken over.") from None
        except Exception as error:
            if not isinstance(error, Problem):
                logger.exception("%s failed", activity.info().activity_type)
            failure = Failure.of(error)
            raise ApplicationError(failure.message, failure, type="Failure", non_retryable=True) from None
        finally:
            heartbeat.cancel()
            # Not at once: the result has yet to reach Temporal, and dying before it does leaves an orphan too.
            asyncio.get_running_loop().call_later(2, lambda: token.unlink(missing_ok=True))


async def _beat() -> None:
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        activity.heartbeat()
