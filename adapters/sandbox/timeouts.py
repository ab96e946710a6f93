"""A command's timeout, which leaves out the time that the machine slept."""

import asyncio
import math
import time

TICK_SECONDS = 1.0


async def wait_while_awake(ended: asyncio.Future[None], timeout_seconds: float | None) -> None:
    """Waits for the future or the timeout. A tick that ends late counts as two at most, however long the sleep."""
    left = math.inf if timeout_seconds is None else timeout_seconds
    while left > 0 and not ended.done():
        began, tick = time.monotonic(), min(left / 4 + 0.01, TICK_SECONDS)
        await asyncio.wait([ended], timeout=tick)
        left -= min(time.monotonic() - began, 2 * tick)
