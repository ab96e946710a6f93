"""The watch workflow: one per repository, however many tasks wait in it.

It tells a task to look again when its issue or pull request changes. Any other issue that changes is read for commands.
"""

import asyncio
from contextlib import suppress

from temporalio import workflow

from a2d2.activities.forge.comment_commands import receive
from a2d2.activities.forge.polling import listen
from a2d2.domain.forge.watches import News, Standing, Subscription, Visit, Watch
from a2d2.domain.names import NEWS, RING, STAND, SUBSCRIBE, WATCH_WORKFLOW
from a2d2.workflows.runtime import Failed, call, history_is_long, signal, wait

PAUSE_AFTER_FAILURE_SECONDS = 10
LONG_HISTORY_EVENTS = 250
"""A busy worker replays slowly, and a watch's many signals keep Temporal from ever granting a replay more time."""

RINGS_AT_ONCE = 20
"""An outage rings every task, and a thousand signals would not fit in one workflow task's timeout."""


@workflow.defn(name=WATCH_WORKFLOW)
class WatchWorkflow:
    @workflow.init
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.leaving = self.receiving = False

    @workflow.run
    async def run(self, watch: Watch) -> None:
        await asyncio.gather(self.keep_listening(), self.keep_ringing(), self.keep_receiving())
        if self.watch.wanted:
            workflow.continue_as_new(self.watch)

    def closing(self) -> bool:
        """Once it holds it stays so, or a new subscription would keep one loop going after the others have left.

        It waits for a visit to end, which may fetch a large repository: no task would be rung meanwhile.
        """
        due = history_is_long(LONG_HISTORY_EVENTS) or not self.watch.wanted
        self.leaving = self.leaving or (due and not self.receiving)
        return self.leaving

    async def keep_listening(self) -> None:
        while not self.closing():
            await self.listen()

    async def listen(self) -> None:
        """Until the pull requests to read change."""
        before = self.watch.listening
        listening = asyncio.create_task(call(listen, before))
        await wait(lambda: self.closing() or listening.done() or not self.watch.listening.same_pulls(before))
        if not listening.cancel() and (failure := listening.exception()):
            workflow.logger.warning("Listening failed: %s", failure)
            await workflow.sleep(PAUSE_AFTER_FAILURE_SECONDS)

    async def keep_ringing(self) -> None:
        while not self.closing():
            names, later = self.watch.unrung[:RINGS_AT_ONCE], self.watch.unrung[RINGS_AT_ONCE:]
            self.watch = self.watch.but(unrung=later)
            await asyncio.gather(*map(self.ring, names))
            await wait(lambda: self.closing() or bool(self.watch.unrung))

    async def ring(self, name: str) -> None:
        subscription = self.watch.subscriptions.get(name)
        heard = await signal(name, RING, self.watch.bell)
        # It was terminated, so it never said goodbye; unless it has been started again meanwhile.
        if not heard and subscription and self.watch.subscriptions.get(name) is subscription:
            self.watch = self.watch.without(name).to_read(subscription.numbers)

    async def keep_receiving(self) -> None:
        while not self.closing():
            if self.watch.unread and self.watch.standing:
                await self.receive(self.watch.unread[0], self.watch.standing)
            await wait(lambda: self.closing() or bool(self.watch.unread))

    async def receive(self, number: int, standing: Standing) -> None:
        self.watch = self.watch.but(unread=self.watch.unread[1:])  # first, so that a change meanwhile is not lost
        try:
            await self.visit(Visit(repository=self.watch.repository, number=number, standing=standing))
        except Failed as failed:
            if failed.failure.kind in ("unavailable", "credentials"):
                self.watch = self.watch.to_read([number])
                with suppress(TimeoutError):
                    seconds = failed.failure.retry_after_seconds or PAUSE_AFTER_FAILURE_SECONDS
                    await workflow.wait_condition(self.closing, timeout=seconds)

    async def visit(self, visit: Visit) -> None:
        self.receiving = True
        try:
            await call(receive, visit)
        finally:
            self.receiving = False

    @workflow.signal(name=SUBSCRIBE)
    def subscribe(self, subscription: Subscription) -> None:
        self.watch = self.watch.subscribe(subscription)

    @workflow.signal(name=STAND)
    def stand(self, standing: Standing | None) -> None:
        self.watch = self.watch.stand(standing)

    @workflow.signal(name=NEWS)
    def hear(self, news: News) -> None:
        self.watch = self.watch.hear(news)
