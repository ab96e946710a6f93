"""Finds out that the embedded server has frozen. One that runs greets each connection, as HTTP/2 requires."""

import asyncio
import logging
from asyncio.subprocess import Process
from contextlib import closing, suppress

from a2d2.adapters.temporal.embedded.forwarder import LOOPBACK

logger = logging.getLogger(__name__)

PROBE_SECONDS = 10
MISSES = 6
"""In a row. Probes are counted and not time, so a sleep of the whole machine costs one at most."""


async def kill_when_frozen(server: Process, port: int) -> None:
    """Returns once the server has ended, or has been killed."""
    missed = 0
    while missed < MISSES:
        greeted, _ = await asyncio.gather(_greets(port), asyncio.sleep(PROBE_SECONDS))
        if server.returncode is not None:
            return
        missed = 0 if greeted else missed + 1
    logger.warning("Temporal (pid %s) has not answered for %g s, and is replaced", server.pid, MISSES * PROBE_SECONDS)
    with suppress(ProcessLookupError):
        server.kill()


async def _greets(port: int) -> bool:
    with suppress(OSError):  # a timeout too
        async with asyncio.timeout(PROBE_SECONDS):
            reader, writer = await asyncio.open_connection(LOOPBACK, port)
            with closing(writer):
                return bool(await reader.read(1024))
    return False
