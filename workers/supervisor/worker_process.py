"""Starts the supervisor's worker, which says that it is ready with one line on its standard output."""

import asyncio
import os
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from a2d2.adapters.service.processes import service_command, worker_mark
from a2d2.adapters.service.record import Part, last_record
from a2d2.config.home import Home


class SupervisedWorker:
    name: Part = "worker"

    def __init__(self, home: Home) -> None:
        self.home = home

    async def start(self, log: BinaryIO) -> Process:
        return await asyncio.create_subprocess_exec(
            *service_command(*worker_mark(self.home)), stdin=DEVNULL, stdout=PIPE, stderr=log, start_new_session=True
        )

    async def wait_until_ready(self, process: Process) -> None:
        await read_ready_line(process)


async def read_ready_line(process: Process) -> None:
    assert process.stdout
    if not await process.stdout.readline():
        await asyncio.Future()  # it has died, and will never be ready


def take_ready_line() -> Callable[[], None]:
    """Sends all other output to the log, and returns the call that tells the supervisor."""
    line = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def ready() -> None:
        with suppress(BrokenPipeError):  # an orphan works on
            os.write(line, b"ready\n")

    return ready


def wait_for_temporal(home: Home) -> None:
    """Blocks until the server is ready. The worker starts beside it, so that its imports overlap the server's start."""
    while not ((record := last_record(home)) and "temporal" in record.ready):
        time.sleep(0.02)
