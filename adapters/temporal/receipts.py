"""Waiting for a signalled command's receipt, and then for its effect. Tasks and queues both use this."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

POLL_SECONDS = 0.15
RECEIPT_SECONDS = 5
EFFECT_SECONDS = 30

Progress = Literal["saved", "accepted", "done"]
"""How far a command got while its sender waited. Temporal has it in every case."""


async def wait_for_effect(read_progress: Callable[[], Awaitable[Progress]]) -> Progress:
    """Polls until the command is done or the time is up. A receipt shows that a worker runs, so it extends the wait."""
    progress: Progress = "saved"
    with suppress(TimeoutError):
        async with asyncio.timeout(RECEIPT_SECONDS) as timeout:
            while progress != "done":
                await asyncio.sleep(POLL_SECONDS)
                if (latest := await read_progress()) not in ("saved", progress):
                    progress = latest
                    timeout.reschedule(asyncio.get_running_loop().time() + EFFECT_SECONDS)
    return progress
