"""The watch workflow: one per repository, however many tasks wait in it.

It wakes a task when its issue or pull request changes. Any other issue that changes is read for commands.
It also checks what has lately merged, for a revert or a reopened issue, so that those tasks can close.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue

from a2d2.activities.forge.comment_commands import handle_comment_commands
from a2d2.activities.forge.merges import MergesToCheck, check_merges
from a2d2.activities.forge.polling import poll_repository
from a2d2.domain.forge.merges import Merge, SetbackSearch
from a2d2.domain.forge.watches import CommandWatch, IssueToRead, PollResult, ReadAgain, Subscription, Watch
from a2d2.domain.names import POLL_RESULT, SUBSCRIBE, WAKE_UP, WATCH_COMMANDS, WATCH_WORKFLOW
from a2d2.workflows.runtime import Failed, call, history_is_long, signal, wait
from a2d2.workflows.signals import Signal, as_bytes, json_as, receive

POLLING_HEARTBEAT_TIMEOUT = timedelta(minutes=30)
"""Temporal Cloud bills each heartbeat. `workers/interceptors/polling.py` finds a lost attempt much sooner."""

PAUSE_AFTER_FAILURE_SECONDS = 10
LONG_HISTORY_EVENTS = 250
"""A busy worker replays slowly, and a watch's many signals keep Temporal from ever granting a replay more time."""

WAKE_UPS_AT_ONCE = 20
"""An outage wakes every task, and a thousand signals would not fit in one workflow task's timeout."""


def _command_watch_or_none(arguments: Sequence[bytes]) -> CommandWatch | None:
    """Decodes one argument, which may be null. Temporal's SDKs send null as an empty payload."""
    return None if [each.strip() for each in arguments] in ([b""], [b"null"]) else json_as(CommandWatch)(arguments)


WATCH_SIGNALS: dict[str, Signal[Watch, Any]] = {
    SUBSCRIBE: Signal(json_as(Subscription), Watch.subscribe),
    WATCH_COMMANDS: Signal(_command_watch_or_none, Watch.stand),
    POLL_RESULT: Signal(json_as(PollResult), Watch.on_poll_result),
}


@workflow.defn(name=WATCH_WORKFLOW)
class WatchWorkflow:
    @workflow.init
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.is_closing = self.receiving = self.checking = False

    @workflow.run
    async def run(self, watch: Watch) -> None:
        await asyncio.gather(
            self.keep_polling(), self.keep_waking(), self.keep_handling_commands(), self.keep_checking_merges()
        )
        if self.watch.wanted:
            workflow.continue_as_new(self.watch)

    def closing(self) -> bool:
        """Whether this run is closing. It stays true, or a new subscription would keep only some of the loops going.

        Closing does not begin while comment commands are handled or merges are checked. Either may fetch a large
        repository, and no task would be woken meanwhile.
        """
        due = history_is_long(LONG_HISTORY_EVENTS) or not self.watch.wanted
        self.is_closing = self.is_closing or (due and not self.receiving and not self.checking)
        return self.is_closing

    async def keep_polling(self) -> None:
        while not self.closing():
            await self.poll_repository()

    async def poll_repository(self) -> None:
        """Polls until the set of pull requests to read changes, or this run closes."""
        before = self.watch.poll_request
        polling = asyncio.create_task(call(poll_repository, before, heartbeat_timeout=POLLING_HEARTBEAT_TIMEOUT))
        await wait(lambda: self.closing() or polling.done() or not self.watch.poll_request.same_pulls(before))
        if not polling.cancel() and (failure := polling.exception()):
            workflow.logger.warning("Polling failed: %s", failure)
            await workflow.sleep(PAUSE_AFTER_FAILURE_SECONDS)

    async def keep_waking(self) -> None:
        while not self.closing():
            names, later = self.watch.to_wake[:WAKE_UPS_AT_ONCE], self.watch.to_wake[WAKE_UPS_AT_ONCE:]
            self.watch = self.watch.but(to_wake=later)
            await asyncio.gather(*map(self.wake, names))
            await wait(lambda: self.closing() or bool(self.watch.to_wake))

    async def wake(self, name: str) -> None:
        subscription = self.watch.subscriptions.get(name)
        delivered = await signal(name, WAKE_UP, self.watch.wake_up)
        # A terminated workflow never unsubscribes, so forget it, unless it has subscribed again meanwhile.
        if not delivered and subscription and self.watch.subscriptions.get(name) is subscription:
            self.watch = self.watch.without(name).to_read(subscription.numbers)

    async def keep_handling_commands(self) -> None:
        while not self.closing():
            if self.watch.unread and self.watch.command_watch:
                await self.handle_comment_commands(self.watch.unread[0], self.watch.command_watch)
            await wait(lambda: self.closing() or bool(self.watch.unread), until=self.watch.next_retry_at)
            self.watch = self.watch.retry_what_is_due(workflow.now())

    async def handle_comment_commands(self, number: int, command_watch: CommandWatch) -> None:
        self.watch = self.watch.but(unread=self.watch.unread[1:])  # first, so that a change meanwhile is not lost
        issue = IssueToRead(repository=self.watch.repository, number=number, command_watch=command_watch)
        try:
            again = await self.read_issue(issue)
            self.watch = self.watch.on_read(number, again, workflow.now())
        except Failed as failed:
            workflow.logger.warning("Reading #%s for commands failed: %s", number, failed.failure.message)
            if failed.failure.kind in ("unavailable", "credentials"):
                self.watch = self.watch.to_read([number])
                with suppress(TimeoutError):
                    seconds = failed.failure.retry_after_seconds or PAUSE_AFTER_FAILURE_SECONDS
                    await workflow.wait_condition(self.closing, timeout=seconds)
            else:
                self.watch = self.watch.on_read(number, None, workflow.now())

    async def read_issue(self, issue: IssueToRead) -> ReadAgain | None:
        self.receiving = True
        try:
            return await call(handle_comment_commands, issue)
        finally:
            self.receiving = False

    async def keep_checking_merges(self) -> None:
        while not self.closing():
            if merges := self.watch.merges.to_check(workflow.now()):
                await self.check_merges(merges)
            else:
                await self.wait_for_merges()

    async def wait_for_merges(self) -> None:
        before = self.watch.merges
        await wait(lambda: self.closing() or self.watch.merges != before, until=before.next_check_at)

    async def check_merges(self, merges: tuple[Merge, ...]) -> None:
        self.watch, began_at = self.watch.but(merges=self.watch.merges.checking(merges)), workflow.now()
        self.checking = True
        try:
            checks = await call(check_merges, MergesToCheck(repository=self.watch.repository, merges=merges))
        except Failed as failed:
            workflow.logger.warning("Checking the merges failed: %s", failed.failure.message)
            checks = (SetbackSearch(failed=True),) * len(merges)
        finally:
            self.checking = False
        self.watch = self.watch.but(merges=self.watch.merges.checked(merges, checks, began_at))

    @workflow.signal(dynamic=True)
    def on_signal(self, name: str, arguments: Sequence[RawValue]) -> None:
        receive(WATCH_SIGNALS, name, as_bytes(arguments), self.apply)

    def apply(self, rule: Callable[[Watch, Any], Watch], payload: object) -> None:
        self.watch = rule(self.watch, payload)
