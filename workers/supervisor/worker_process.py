"""Starts the supervisor's worker, and kills it if it freezes.

On its standard output the worker writes one line when it is ready, and an empty one each second from its event loop.
"""

import asyncio
import faulthandler
import logging
import os
import signal
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

import psutil

from a2d2.adapters.service.processes import service_command, worker_mark
from a2d2.adapters.service.record import Part, last_record
from a2d2.config.home import Home

logger = logging.getLogger(__name__)

READY, ALIVE = b"ready\n", b"\n"
TICK_SECONDS = 1.0
SHOWN_AFTER_SECONDS = 5
START_SECONDS = 60
"""The least silence that is allowed before the worker is ready, since it writes nothing during its imports."""
PRINT_STACKS = signal.SIGUSR1


class SupervisedWorker:
    name: Part = "worker"

    def __init__(self, home: Home, frozen_after_seconds: float, on_frozen: Callable[[bool], None]) -> None:
        self.home = home
        self.frozen_after_seconds = frozen_after_seconds
        self.on_frozen = on_frozen
        self._ready = asyncio.Event()
        self._watching: asyncio.Task[None]

    async def start(self, log: BinaryIO) -> Process:
        process = await asyncio.create_subprocess_exec(
            *service_command(*worker_mark(self.home)), stdin=DEVNULL, stdout=PIPE, stderr=log, start_new_session=True
        )
        self._ready = asyncio.Event()
        self._watching = asyncio.create_task(self._watch(process, self._ready))
        return process

    async def wait_until_ready(self, process: Process) -> None:
        await self._ready.wait()

    async def _watch(self, process: Process, ready: asyncio.Event) -> None:
        """Reads the worker's lines until it ends, and kills it after too long a silence."""
        assert process.stdout
        with suppress(psutil.Error, ProcessLookupError):
            silence, limit = Silence(psutil.Process(process.pid)), max(START_SECONDS, self.frozen_after_seconds)
            while silence.seconds < limit:
                try:
                    line = await asyncio.wait_for(process.stdout.readline(), TICK_SECONDS)
                except TimeoutError:
                    silence.tick()
                else:
                    if not line:
                        return
                    if line == READY:
                        ready.set()
                        limit = self.frozen_after_seconds
                    silence.seconds = 0
                if ready.is_set():
                    self.on_frozen(silence.seconds >= min(SHOWN_AFTER_SECONDS, limit / 2))
            logger.warning("The worker (pid %s) has not answered for %g s, and is replaced", process.pid, limit)
            process.send_signal(PRINT_STACKS)
            await asyncio.sleep(TICK_SECONDS)
            process.kill()


class Silence:
    """For how long a process has said nothing although it could have.

    It is counted in ticks and not by the clock, so a sleep that stops the supervisor too adds one tick at most.
    """

    LEAST_SHARE = 0.1
    """Of a tick, so that a process that waits for a disk for ever is found in the end."""

    def __init__(self, process: psutil.Process) -> None:
        self.process = process
        self.seconds = self._cpu_seconds = 0.0

    def tick(self) -> None:
        """Adds a tick. While the process waits for a core or for the disk, only the time that it ran counts."""
        before, self._cpu_seconds = self._cpu_seconds, sum(self.process.cpu_times()[:2])
        if self.process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
            self.seconds += min(max(self._cpu_seconds - before, TICK_SECONDS * self.LEAST_SHARE), TICK_SECONDS)
        else:
            self.seconds += TICK_SECONDS


async def read_ready_line(process: Process) -> None:
    assert process.stdout
    if not await process.stdout.readline():
        await asyncio.Future()  # it has died, and will never be ready


class SupervisorPipe:
    """A child's end of its standard output. All other output goes to the log from now on."""

    def __init__(self) -> None:
        self._pipe = os.dup(sys.stdout.fileno())
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        os.set_blocking(self._pipe, False)
        faulthandler.register(PRINT_STACKS)

    def say_ready(self) -> None:
        self._write(READY)

    def keep_saying_alive(self) -> None:
        self._write(ALIVE)
        asyncio.get_running_loop().call_later(TICK_SECONDS, self.keep_saying_alive)

    def wait_for_temporal(self, home: Home) -> None:
        """Blocks until the server is ready. The worker starts beside it, so that its imports overlap that start."""
        while not ((record := last_record(home)) and "temporal" in record.ready):
            self._write(ALIVE)
            time.sleep(0.02)

    def _write(self, line: bytes) -> None:
        with suppress(BrokenPipeError, BlockingIOError):  # it works on if the supervisor is dead or frozen
            os.write(self._pipe, line)
