"""Listening to a repository. It only says which numbers to look at again; each task then looks for itself."""

import asyncio
from collections.abc import Set
from datetime import UTC, datetime
from typing import Any

from temporalio import activity

from a2d2.activities.context import RepositoryContext
from a2d2.activities.registry import register
from a2d2.adapters.racing import race
from a2d2.adapters.relay.sharing import use_stream
from a2d2.adapters.relay.stream import Stream
from a2d2.config.settings import Settings
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.forge.watches import PollRequest, PollResult
from a2d2.domain.names import POLL_RESULT

PERIODS_PER_SLOW_POLL = 3
"""Polling goes on beside a relay: webhooks get lost, and some relays say nothing of comments."""


@register("listen", long_lived=True, startup_seconds=0.1)
async def poll_repository(poll_request: PollRequest) -> None:
    """However many periods this runs, Temporal's history hears only of news. If it ends, the watch starts it again."""
    if activity.info().attempt > 1:
        return  # the watch has a newer cursor
    await race(Poller(poll_request).run(), activity.wait_for_worker_shutdown())


class Poller:
    def __init__(self, poll_request: PollRequest) -> None:
        self.poll_request, self.repository, self.cursor = poll_request, poll_request.repository, poll_request.cursor
        self.watch = activity.client().get_workflow_handle(activity.info().workflow_id or "")
        self.relayed = False
        self.periods_until_poll = 1
        self.hurried = asyncio.Event()

    async def run(self) -> None:
        ctx = RepositoryContext(self.repository)
        settings = ctx.settings
        if settings.relay.url and self.repository.kind != "local":
            relaying = use_stream(settings, ctx.secrets, self.repository, self.keep_hearing)
            await race(self.keep_polling(settings), relaying)
        else:
            await self.tell(relay_error=None)
            await self.keep_polling(settings)

    async def keep_polling(self, first: Settings) -> None:
        """Until the relay's settings change."""
        while (ctx := RepositoryContext(self.repository)).settings.relay == first.relay:
            period_seconds = ctx.settings.watch.poll_seconds * self.periods_until_poll
            self.hurried.clear()
            try:
                await asyncio.wait_for(
                    self.hurried.wait(), self.cursor.seconds_until_poll(period_seconds, datetime.now(UTC))
                )
            except TimeoutError:
                self.periods_until_poll = PERIODS_PER_SLOW_POLL if self.relayed else 1
                await self.poll(ctx)

    async def poll(self, ctx: RepositoryContext) -> None:
        try:
            async with ctx.forge() as forge:
                changes = await forge.changes(self.cursor.listing, self.poll_request.since)
                pulls = self.poll_request.pulls_to_read(self.cursor.periods)
                states = {number: (await forge.pull(number)).fingerprint for number in pulls}
        except Problem as problem:
            asked = problem.retry_after_seconds if isinstance(problem, Unavailable) else None
            await self.tell(regardless=bool(asked), failing=True, polled_at=datetime.now(UTC), wait_seconds=asked or 0)
            return
        await self.tell(
            changes.numbers | self.differing(states),
            listing=changes.cursor,
            pulls=self.cursor.pulls | states,
            periods=self.cursor.periods + 1,
            failing=False,
            polled_at=datetime.now(UTC),
            wait_seconds=0,
        )

    async def keep_hearing(self, stream: Stream) -> None:
        stream.watch((*self.poll_request.pending, *self.poll_request.settled))
        # The last listener may have told the watch of the relay after this one's cursor was taken.
        in_doubt = stream.is_live or stream.error is not None
        while True:
            heard, self.relayed = stream.take(), stream.is_live
            if heard.reconnected or stream.error:
                self.hurry(0 if heard.reconnected else 1)
            await self.tell(
                heard.numbers | self.differing(heard.fingerprints),
                regardless=in_doubt,
                pulls=self.cursor.pulls | heard.fingerprints,
                relay_error=None if stream.is_live else stream.error or self.cursor.relay_error,
            )
            in_doubt = False
            await stream.stirred.wait()

    def hurry(self, periods: int) -> None:
        self.periods_until_poll = min(self.periods_until_poll, periods)
        self.hurried.set()

    def differing(self, states: dict[int, str]) -> set[int]:
        return {number for number, state in states.items() if self.cursor.pulls.get(number) != state}

    async def tell(self, numbers: Set[int] = frozenset(), *, regardless: bool = False, **changes: Any) -> None:
        before, self.cursor = self.cursor, self.cursor.but(**changes)
        if numbers or regardless or self.cursor.concerns_everyone(before):
            # Shielded: what was taken from the stream is not there for the next listener.
            await asyncio.shield(
                self.watch.signal(POLL_RESULT, PollResult(cursor=self.cursor, numbers=frozenset(numbers)))
            )
