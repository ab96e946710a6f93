"""Polls a repository and reports which issues and pull requests changed. Each task then reads the forge itself."""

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
    """Polls until cancelled, and signals only changes, so that the history stays short. The watch restarts it."""
    if activity.info().attempt > 1:
        return  # the watch has a newer cursor
    await race(Poller(poll_request).run(), activity.wait_for_worker_shutdown())


class Poller:
    def __init__(self, poll_request: PollRequest) -> None:
        self.poll_request, self.repository, self.cursor = poll_request, poll_request.repository, poll_request.cursor
        self.watch = activity.client().get_workflow_handle(activity.info().workflow_id or "")
        self.relayed = False
        self.periods_until_poll = 1
        self.poll_sooner = asyncio.Event()

    async def run(self) -> None:
        ctx = RepositoryContext(self.repository)
        settings = ctx.settings
        if settings.relay.url and self.repository.traits.has_webhooks:
            relaying = use_stream(settings, ctx.secrets, self.repository, self.follow_relay)
            await race(self.keep_polling(settings), relaying)
        else:
            await self.report(relay_error=None)
            await self.keep_polling(settings)

    async def keep_polling(self, first: Settings) -> None:
        """Polls until the relay's settings change."""
        while (ctx := RepositoryContext(self.repository)).settings.relay == first.relay:
            period_seconds = ctx.settings.watch.poll_seconds * self.periods_until_poll
            self.poll_sooner.clear()
            try:
                await asyncio.wait_for(
                    self.poll_sooner.wait(), self.cursor.seconds_until_poll(period_seconds, datetime.now(UTC))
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
                base = self.poll_request.base_to_read(self.cursor.periods)
                tips = self.cursor.tips | ({base: tip} if base and (tip := await forge.tip(base)) else {})
        except Problem as problem:
            retry_after = problem.retry_after_seconds if isinstance(problem, Unavailable) else None
            await self.report(
                force=bool(retry_after), failing=True, polled_at=datetime.now(UTC), wait_seconds=retry_after or 0
            )
            return
        await self.report(
            changes.numbers | self.differing(states),
            force=tips != self.cursor.tips,
            tips=tips,
            follows_bases=True,
            listing=changes.cursor,
            pulls=self.cursor.pulls | states,
            periods=self.cursor.periods + 1,
            failing=False,
            polled_at=datetime.now(UTC),
            wait_seconds=0,
        )

    async def follow_relay(self, stream: Stream) -> None:
        stream.watch((*self.poll_request.pending, *self.poll_request.settled))
        # The last poller may have told the watch of the relay after this one's cursor was taken.
        watch_may_be_stale = stream.is_live or stream.error is not None
        while True:
            events, self.relayed = stream.take(), stream.is_live
            if events.reconnected or stream.error:
                self.poll_within(0 if events.reconnected else 1)
            await self.report(
                events.numbers | self.differing(events.fingerprints),
                force=watch_may_be_stale,
                pulls=self.cursor.pulls | events.fingerprints,
                relay_error=None if stream.is_live else stream.error or self.cursor.relay_error,
            )
            watch_may_be_stale = False
            await stream.changed.wait()

    def poll_within(self, periods: int) -> None:
        self.periods_until_poll = min(self.periods_until_poll, periods)
        self.poll_sooner.set()

    def differing(self, states: dict[int, str]) -> set[int]:
        return {number for number, state in states.items() if self.cursor.pulls.get(number) != state}

    async def report(self, numbers: Set[int] = frozenset(), *, force: bool = False, **changes: Any) -> None:
        before, self.cursor = self.cursor, self.cursor.but(**changes)
        if numbers or force or self.cursor.concerns_everyone(before):
            # Shielded: what was taken from the stream is not there for the next poller.
            await asyncio.shield(
                self.watch.signal(POLL_RESULT, PollResult(cursor=self.cursor, numbers=frozenset(numbers)))
            )
