"""Ends a request that sends no content for too long, or that a person no longer waits for.

A limit on the socket's reads cannot do the first, because keep-alives are bytes too.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from pydantic_ai.messages import (
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    ThinkingPart,
    ThinkingPartDelta,
)

from a2d2.adapters.models.routes import Route
from a2d2.domain.errors import Fault, Problem, Unavailable

POLL_SECONDS = 0.25
REASONING_FACTOR = 3
"""Hidden reasoning sends nothing between its beginning and its end, so it may be silent this many times as long."""
GRACE_SECONDS = 5
"""A younger request is not given up, since its reply is probably near and is paid for."""
CONTENT_FIELDS = ("content_delta", "signature_delta", "args_delta", "provider_details")


class GivenUp(Exception):
    """The caller no longer wants the reply."""


class NeverBegan(Unavailable):
    """No content came at all, as from a server whose queue is too long."""


class Stalled(Fault):
    """The reply began and then stopped. It is no outage, so that a reply which is billed is not asked for for ever."""


class Watchdog:
    def __init__(self, route: Route, give_up: Callable[[], bool] | None) -> None:
        self._route = route
        self._give_up = give_up
        self._sent_at = self._heard_at = time.monotonic()
        self._reasoning = False
        self.began = False

    def hear(self, event: ModelResponseStreamEvent) -> None:
        if isinstance(event, PartStartEvent):
            reasoning, content = isinstance(event.part, ThinkingPart), True
        elif isinstance(event, PartDeltaEvent):
            reasoning = isinstance(event.delta, ThinkingPartDelta)
            content = any(getattr(event.delta, name, None) for name in CONTENT_FIELDS)
        else:
            return
        if content or (reasoning and not self._reasoning):
            self._heard_at, self._reasoning, self.began = time.monotonic(), reasoning, True

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(None) as limit:
                watcher = asyncio.create_task(self._watch(limit))
                try:
                    yield
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not limit.expired():
                raise
            raise watcher.result() from None

    async def _watch(self, limit: asyncio.Timeout) -> Exception:
        while (verdict := self.verdict()) is None:
            await asyncio.sleep(POLL_SECONDS)
        limit.reschedule(0)
        return verdict

    def verdict(self) -> Exception | None:
        now, name = time.monotonic(), self._route.name
        with suppress(Problem):  # an outage of the journal must not cost the reply
            if self._give_up and now - self._sent_at >= GRACE_SECONDS and self._give_up():
                return GivenUp()
        allowed = self._route.silence_seconds * (REASONING_FACTOR if self._reasoning else 1)
        if now - self._heard_at < allowed:
            return None
        fix = f"If it needs longer, raise `silence_seconds` for {name} under `models`."
        if self.began:
            return Stalled(f"`{name}` began a reply, and then sent no content for {allowed:g} s. {fix}")
        return NeverBegan(f"`{name}` sent no content for {allowed:g} s. {fix}")
