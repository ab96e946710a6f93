"""The watch workflow: one per repository, however many tasks wait in it. It only tells them to look again."""

import asyncio

from temporalio import workflow
from temporalio.exceptions import FailureError

from a2d2.activities.watching import listen
from a2d2.domain.names import RING, SUBSCRIBE, WATCH_WORKFLOW
from a2d2.domain.watches import Subscription, Watch
from a2d2.workflows.calling import Failed, call, history_is_long

PAUSE_AFTER_FAILURE_SECONDS = 10


@workflow.defn(name=WATCH_WORKFLOW)
class WatchWorkflow:
    @workflow.init
    def __init__(self, watch: Watch) -> None:
        self.watch = watch

    @workflow.run
    async def run(self, watch: Watch) -> None:
        while self.watch.subscriptions:
            if history_is_long():
                workflow.continue_as_new(self.watch)
            await self.listen()

    async def listen(self) -> None:
        """Rings whoever is due while waiting for news, until there is some or the pull requests to read change."""
        listening = self.watch.listening
        news = asyncio.create_task(call(listen, listening))

        def outdated() -> bool:
            return news.done() or history_is_long() or not self.watch.subscriptions or self.watch.listening != listening

        while not outdated():
            await self.ring()
            await workflow.wait_condition(lambda: outdated() or bool(self.watch.unrung))
        if not news.done():
            news.cancel()
            return
        try:
            self.watch = self.watch.hear(news.result())
        except Failed as failed:
            workflow.logger.warning("Listening failed: %s", failed.failure.message)
            await workflow.sleep(PAUSE_AFTER_FAILURE_SECONDS)

    async def ring(self) -> None:
        names, self.watch = self.watch.unrung, self.watch.but(unrung=())
        await asyncio.gather(*map(self.ring_one, names))

    async def ring_one(self, name: str) -> None:
        subscription = self.watch.subscriptions.get(name)
        try:
            await workflow.get_external_workflow_handle(name).signal(RING)
        except FailureError:
            # It was terminated, so it never said goodbye; unless it has been started again meanwhile.
            if self.watch.subscriptions.get(name) is subscription:
                self.watch = self.watch.without(name)

    @workflow.signal(name=SUBSCRIBE)
    def subscribe(self, subscription: Subscription) -> None:
        self.watch = self.watch.subscribe(subscription)
