"""Lets other processes see that workers are running activities, and hold those activities for a backup.

These are locks on files in the home, so they work for any number of workers and end with the process that has them.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar

from a2d2.config.files import take_lock
from a2d2.config.home import Home
from a2d2.domain.errors import Unavailable

HOLD_SECONDS = 120
POLL_SECONDS = 0.05

_current: ContextVar["_RunningActivity | None"] = ContextVar("step", default=None)


class _RunningActivity:
    def __init__(self, home: Home, writing: ExitStack) -> None:
        self.home = home
        self.writing = writing
        self.ended = False
        """A command may outlast its activity, and nothing would release a lock that it took afterwards."""

    async def begin_writing(self) -> None:
        while not (self.ended or self._may_write()):
            await asyncio.sleep(POLL_SECONDS)

    def _may_write(self) -> bool:
        # `hold` takes the turnstile lock first. Without it, overlapping activities would keep it waiting for ever.
        with ExitStack() as passing:
            return _lock(passing, self.home, "turnstile", shared=True) and _lock(
                self.writing, self.home, "writing", shared=True
            )


@asynccontextmanager
async def step(home: Home) -> AsyncIterator[None]:
    """Marks the block as a running activity, which may change the home. It first waits for any `hold` to end."""
    with ExitStack() as stepping, ExitStack() as writing:
        while not _lock(stepping, home, "stepping", shared=True):
            await asyncio.sleep(POLL_SECONDS)
        _current.set(current := _RunningActivity(home, writing))
        await current.begin_writing()
        try:
            yield
        finally:
            current.ended = True


@asynccontextmanager
async def long_wait() -> AsyncIterator[None]:
    """Marks an activity's wait for a model or a command. If a `hold` begins meanwhile, the activity waits it out."""
    if current := _current.get():
        current.writing.close()
    try:
        yield
    finally:
        if current:
            await current.begin_writing()


@asynccontextmanager
async def one_at_a_time(home: Home, name: str) -> AsyncIterator[None]:
    """Takes a named lock, for work that several activities may find to be due at once."""
    with ExitStack() as held:
        while not _lock(held, home, name):
            async with long_wait():
                await asyncio.sleep(POLL_SECONDS)
        yield


@contextmanager
def unless_busy(home: Home, name: str) -> Iterator[bool]:
    """Takes the lock of `one_at_a_time` without waiting, and says whether it was free."""
    with ExitStack() as held:
        yield _lock(held, home, name)


@contextmanager
def hold(home: Home) -> Iterator[None]:
    """Keeps workers from recording or starting anything inside the block. Commands that were running run on."""
    deadline = time.monotonic() + HOLD_SECONDS
    with ExitStack() as held:
        for name in "turnstile", "writing":
            while not _lock(held, home, name):
                if time.monotonic() > deadline:
                    raise Unavailable(f"The tasks did not come to rest within {HOLD_SECONDS} s. Try again later.")
                time.sleep(POLL_SECONDS)
        yield


def has_running_activity(home: Home) -> bool:
    with ExitStack() as probe:
        return home.run.is_dir() and not _lock(probe, home, "stepping")


def _lock(holder: ExitStack, home: Home, name: str, *, shared: bool = False) -> bool:
    """Takes the lock if it is free, and says whether it was. `holder` keeps it until it closes."""
    home.run.mkdir(exist_ok=True)
    with ExitStack() as attempt:
        file = attempt.enter_context((home.run / f"{name}.lock").open("a"))
        if not take_lock(file, wait=False, shared=shared):
            return False
        holder.push(attempt.pop_all())
    return True
