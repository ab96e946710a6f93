"""The watch workflow: one per repository, however many tasks wait in it.

It tells a task to look again when its issue or pull request changes. Any other issue that changes is read for commands.
"""

import asyncio
from contextlib import suppress

from temporalio import workflow

from a2d2.activities.forge.comment_commands import handle_comment_commands
from a2d2.activities.forge.polling import poll_repository
from a2d2.domain.forge.watches import CommandWatch, IssueToRead, PollResult, Subscription, Watch
from a2d2.domain.names import POLL_RESULT, SUBSCRIBE, WAKE_UP, WATCH_COMMANDS, WATCH_WORKFLOW
from a2d2.workflows.runtime import Failed, call, history_is_long, signal, wait

PAUSE_AFTER_FAILURE_SECONDS = 10
LONG_HISTORY_EVENTS = 250
"""A busy worker replays slowly, and a watch's many signals keep Temporal from ever granting a replay more time."""

WAKE_UPS_AT_ONCE = 20
"""An outage rings every task, and a thousand signals would not fit in one workflow task's timeout."""


@workflow.defn(name=WATCH_WORKFLOW)
class WatchWorkflow:
    @workflow.init
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.leaving = self.receiving = False

    @workflow.run
    async def run(self, watch: Watch) -> None:
        await asyncio.gather(self.keep_polling(), self.keep_waking(), self.keep_receiving())
        if self.watch.wanted:
            workflow.continue_as_new(self.watch)

    def closing(self) -> bool:
        """Once it holds it stays so, or a new subscription would keep one loop going after the others have left.

        It waits for a visit to end, which may fetch a large repository: no task would be rung meanwhile.
        """
        due = history_is_long(LONG_HISTORY_EVENTS) or not self.watch.wanted
        self.leaving = self.leaving or (due and not self.receiving)
        return self.leaving

    async def keep_polling(self) -> None:
        while not self.closing():
            await self.poll_repository()

    async def poll_repository(self) -> None:
        """Until the pull requests to read change."""
        before = self.watch.poll_request
        poll_request = asyncio.create_task(call(poll_repository, before))
        await wait(lambda: self.closing() or poll_request.done() or not self.watch.poll_request.same_pulls(before))
        if not poll_request.cancel() and (failure := poll_request.exception()):
            workflow.logger.warning("Listening failed: %s", failure)
            await workflow.sleep(PAUSE_AFTER_FAILURE_SECONDS)

    async def keep_waking(self) -> None:
        while not self.closing():
            names, later = self.watch.to_wake[:WAKE_UPS_AT_ONCE], self.watch.to_wake[WAKE_UPS_AT_ONCE:]
            self.watch = self.watch.but(to_wake=later)
            await asyncio.gather(*map(self.ring, names))
            await wait(lambda: self.closing() or bool(self.watch.to_wake))

    async def ring(self, name: str) -> None:
        subscription = self.watch.subscriptions.get(name)
        heard = await signal(name, WAKE_UP, self.watch.wake_up)
        # It was terminated, so it never said goodbye; unless it has been started again meanwhile.
        if not heard and subscription and self.watch.subscriptions.get(name) is subscription:
            self.watch = self.watch.without(name).to_read(subscription.numbers)

    async def keep_receiving(self) -> None:
        while not self.closing():
            if self.watch.unread and self.watch.command_watch:
                await self.handle_comment_commands(self.watch.unread[0], self.watch.command_watch)
            await wait(lambda: self.closing() or bool(self.watch.unread))

    async def handle_comment_commands(self, number: int, command_watch: CommandWatch) -> None:
        self.watch = self.watch.but(unread=self.watch.unread[1:])  # first, so that a change meanwhile is not lost
        try:
            await self.visit(IssueToRead(repository=self.watch.repository, number=number, command_watch=command_watch))
        except Failed as failed:
            if failed.failure.kind in ("unavailable", "credentials"):
                self.watch = self.watch.to_read([number])
                with suppress(TimeoutError):
                    seconds = failed.failure.retry_after_seconds or PAUSE_AFTER_FAILURE_SECONDS
                    await workflow.wait_condition(self.closing, timeout=seconds)

    async def visit(self, visit: IssueToRead) -> None:
        self.receiving = True
        try:
            await call(handle_comment_commands, visit)
        finally:
            self.receiving = False

    @workflow.signal(name=SUBSCRIBE)
    def subscribe(self, subscription: Subscription) -> None:
        self.watch = self.watch.subscribe(subscription)

    @workflow.signal(name=WATCH_COMMANDS)
    def stand(self, command_watch: CommandWatch | None) -> None:
        self.watch = self.watch.stand(command_watch)

    @workflow.signal(name=POLL_RESULT)
    def on_poll_result(self, news: PollResult) -> None:
        self.watch = self.watch.on_poll_result(news)
