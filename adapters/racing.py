"""Runs endless coroutines concurrently."""

import asyncio
from collections.abc import Coroutine


async def race(*jobs: Coroutine[object, object, object]) -> None:
    """Runs the jobs until one ends, then cancels the rest. Unlike a task group, it raises that job's own error."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        min(done, key=tasks.index).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
