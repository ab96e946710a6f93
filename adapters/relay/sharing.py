"""One stream per repository and process, handed from each polling activity to the next.

That activity is replaced whenever a pull request comes, goes or settles. A new socket each time would make the relay
read all the others again.
"""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from functools import partial

from a2d2.adapters.racing import race
from a2d2.adapters.relay.client import ask_ticket
from a2d2.adapters.relay.stream import Stream
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.forge.refs import Repository

UNUSED_SECONDS = 5


class _Shared:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.running = asyncio.create_task(stream.run())
        self.taken_over = asyncio.Event()

    async def until_broken(self) -> None:
        await asyncio.shield(self.running)


_streams: dict[Hashable, _Shared] = {}


async def use_stream(
    settings: Settings,
    secrets: Secrets,
    repository: Repository,
    job: Callable[[Stream], Coroutine[object, object, None]],
) -> None:
    """Runs the job on the repository's stream until it ends, or another job takes the stream over."""
    key = (repository.key, settings.relay, settings.forges)
    if key not in _streams or _streams[key].running.done():
        _streams[key] = _Shared(Stream(partial(ask_ticket, settings, secrets, repository)))
    shared = _streams[key]
    shared.taken_over.set()
    taken_over = shared.taken_over = asyncio.Event()
    try:
        await race(job(shared.stream), taken_over.wait(), shared.until_broken())
    finally:
        asyncio.get_running_loop().call_later(UNUSED_SECONDS, _close_if_unused, key, taken_over)


def _close_if_unused(key: Hashable, taken_over: asyncio.Event) -> None:
    if key in _streams and _streams[key].taken_over is taken_over:
        _streams.pop(key).running.cancel()
