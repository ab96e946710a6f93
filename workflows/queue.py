"""The queue workflow: one per source. It reads the source, starts the next issue when there is room, and grants slots.

Issues cross Temporal one at a time, so its history does not grow with the source.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, get_args

from temporalio import workflow
from temporalio.common import RawValue

from a2d2.activities.queue import end_items, find_closed, follow_repository, pick_item, read_source, refuse_item
from a2d2.activities.task.preflight import run_preflight
from a2d2.domain.forge.watches import Subscription, watch_id
from a2d2.domain.names import GRANT, NEED, QUEUE_WORKFLOW, STATUS, SUBSCRIBE, WAKE_UP
from a2d2.domain.queue.rosters import Item
from a2d2.domain.queue.slots import Grant, Need
from a2d2.domain.queue.state import (
    Batch,
    Queue,
    QueueCommand,
    QueueJob,
    QueueStatus,
    Refresh,
    RefusedItem,
    RepositoryToFollow,
)
from a2d2.workflows.children import start_task
from a2d2.workflows.runtime import Failed, call, history_is_long, signal, wait
from a2d2.workflows.signals import Signal, as_bytes, json_as, receive


def _command(name: str) -> Signal[Queue, QueueCommand]:
    return Signal(lambda arguments: QueueCommand.parse(name, b"".join(arguments)), Queue.apply_command)


QUEUE_SIGNALS: dict[str, Signal[Queue, Any]] = {
    **{name: _command(name) for name in get_args(QueueCommand.model_fields["command"].annotation)},
    WAKE_UP: Signal(lambda _: None, lambda queue, _: queue.but(woken=True)),
    NEED: Signal(json_as(Need), Queue.on_need),
}


@workflow.defn(name=QUEUE_WORKFLOW)
class QueueWorkflow:
    @workflow.init
    def __init__(self, queue: Queue) -> None:
        self.queue = queue

    @workflow.run
    async def run(self, queue: Queue) -> None:
        background = [asyncio.create_task(self.keep_granting()), asyncio.create_task(self.keep_publishing())]
        while self.queue.state != "removed" and not history_is_long():
            await self.do_job()
        await wait(lambda: not self.queue.untold)
        if self.queue.state == "removed" and workflow.patched("unsubscribe-when-removed"):
            await self.unsubscribe()
            await wait(lambda: not self.queue.untold)  # a task may have asked for a slot meanwhile
        for each in background:
            each.cancel()
        if self.queue.state != "removed":
            workflow.continue_as_new(self.queue, memo={STATUS: self.queue.status})

    async def do_job(self) -> None:
        """Runs one job. Jobs never overlap, so the roster has one writer and a starting task is not seen as closed."""
        jobs = {
            QueueJob.END: self.end,
            QueueJob.REFRESH: self.refresh,
            QueueJob.START: self.start_next,
            QueueJob.WAIT: self.wait_for_change,
        }
        try:
            await jobs[self.queue.next_job(workflow.now())]()
        except Failed as failed:
            self.queue = self.queue.fail(failed.failure, workflow.now())

    async def wait_for_change(self) -> None:
        before = self.queue
        await wait(lambda: self.queue is not before or history_is_long(), until=before.alarm(workflow.now()))

    async def refresh(self) -> None:
        before, began = self.queue, workflow.now()
        self.queue = before.but(woken=False)  # first, so that a wake-up during the refresh is not lost
        try:
            if before.members:
                closed = await call(find_closed, Batch(source=before.source, ids=tuple(before.members)))
                self.queue = self.queue.without(closed)
            refresh = Refresh(source=before.source, settings=before.settings, forgive=before.forgives(began))
            for repository in await call(read_source, refresh):
                if repository.key not in self.queue.followed:
                    to_follow = RepositoryToFollow(source=before.source, repository=repository, path=before.path)
                    await call(follow_repository, to_follow)
                    self.queue = self.queue.but(followed=(*self.queue.followed, repository.key))
            self.queue = self.queue.refreshed(began, workflow.now(), forgave=refresh.forgive)
        finally:
            self.queue = self.queue.but(answered=before.asked)

    async def start_next(self) -> None:
        chosen_by = self.queue.filter
        item = await call(pick_item, chosen_by)
        if item is None:
            self.queue = self.queue.but(drained=True)
            return
        try:
            preflight_result = await call(run_preflight, self.queue.start_request(item.ref))
        except Failed as failed:
            if failed.failure.kind == "unavailable":
                raise
            await self.refuse(item.but(refusal=failed.failure.message))
            return
        # The preflight takes a while. A person, or a task that wants its slot back, may have come first.
        if preflight_result.task and self.queue.filter == chosen_by and self.queue.may_start(item.id):
            self.queue = self.queue.enrol(item.id)
            if not await start_task(preflight_result.task, preflight_result.status):
                self.queue = self.queue.forestalled(item.id)

    async def refuse(self, item: Item) -> None:
        await call(refuse_item, RefusedItem(source=self.queue.source, item=item))
        self.queue = self.queue.refused(workflow.now())

    async def end(self) -> None:
        ids = self.queue.ending
        await call(end_items, Batch(source=self.queue.source, ids=ids))
        for id in ids:
            if id in self.queue.members:  # it started while the command was on its way
                await signal(id, "end")
        self.queue = self.queue.but(ending=self.queue.ending[len(ids) :])

    async def unsubscribe(self) -> None:
        nothing = Subscription(workflow_id=self.queue.workflow_id, numbers=())
        await asyncio.gather(*(signal(watch_id(key), SUBSCRIBE, nothing) for key in self.queue.followed))

    async def keep_granting(self) -> None:
        while True:
            await wait(lambda: bool(self.queue.untold))
            await asyncio.gather(*map(self.grant, self.queue.untold))

    async def grant(self, need: Need) -> None:
        grant = Grant(queue=self.queue.workflow_id, number=need.number)
        delivered = await signal(need.task, GRANT, grant)
        self.queue = self.queue.told(need) if delivered else self.queue.without([need.task])

    async def keep_publishing(self) -> None:
        while True:
            await self.publish()

    async def publish(self) -> None:
        published = self.queue.status
        workflow.upsert_memo({STATUS: published})
        await wait(lambda: self.queue.status != published)

    @workflow.signal(dynamic=True)
    def on_signal(self, name: str, arguments: Sequence[RawValue]) -> None:
        receive(QUEUE_SIGNALS, name, as_bytes(arguments), self.apply)

    def apply(self, rule: Callable[[Queue, Any], Queue], payload: object) -> None:
        self.queue = rule(self.queue, payload)

    @workflow.query(name=STATUS)
    def status(self) -> QueueStatus:
        return self.queue.status
