"""One repository's subscribers, and the one reader of the forge that they share."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.relay.protocol import Activity, Change, Frame, Interest, PullState, Snapshot
from a2d2.domain.errors import Problem
from a2d2.interfaces.relay.webhooks import Event

MAX_WATCHED = 1000
MAX_WAITING = 1000

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Subscriber:
    told: dict[int, PullState] = field(default_factory=dict)
    """The last state that it was sent of each pull request that it watches."""
    outbox: asyncio.Queue[Frame] = field(default_factory=lambda: asyncio.Queue(MAX_WAITING))
    dismissal: asyncio.Future[str] = field(default_factory=asyncio.Future)

    def send(self, frame: Frame) -> None:
        try:
            self.outbox.put_nowait(frame)
        except asyncio.QueueFull:
            self.dismiss("the subscriber fell behind")

    def dismiss(self, reason: str) -> None:
        """Disconnects a subscriber that might miss an update. It then polls, reconnects and catches up."""
        if not self.dismissal.done():
            self.dismissal.set_result(reason)


class Channel:
    """Reads a repository for its subscribers, one read at a time, so an older state never overtakes a newer one."""

    def __init__(self, open_forge: Callable[[], AbstractAsyncContextManager[Forge]]) -> None:
        self.subscribers: set[Subscriber] = set()
        self._open_forge = open_forge
        self._events: list[Event] = []
        self._interests: list[tuple[Subscriber, Interest]] = []
        self._reader: asyncio.Task[None] | None = None

    def on_event(self, event: Event) -> None:
        if number := event.pull or event.issue:
            for subscriber in self.subscribers:
                subscriber.send(Activity(number=number))
        self._events.append(event)
        self._wake_reader()

    def ask(self, subscriber: Subscriber, interest: Interest) -> None:
        asked = sum(len(each.prs) + 1 for asker, each in self._interests if asker is subscriber)
        if asked + len(subscriber.told) + len(interest.prs) * (interest.type == "watch") > MAX_WATCHED:
            subscriber.dismiss(f"at most {MAX_WATCHED} pull requests can be watched")
            return
        self._interests.append((subscriber, interest))
        self._wake_reader()

    def _wake_reader(self) -> None:
        self._reader = self._reader or asyncio.create_task(self._read())

    async def _read(self) -> None:
        try:
            while self._events or self._interests:
                async with self._open_forge() as forge:
                    await self._follow_events(forge)
                    if self._interests:
                        await self._follow_interest(forge, *self._interests.pop(0))
        except Problem as problem:
            logger.warning("%s", problem)
            self._interests.clear()
            for subscriber in self.subscribers:
                subscriber.dismiss("the relay cannot read the forge")
        finally:
            self._reader = None

    async def _follow_events(self, forge: Forge) -> None:
        """Reads what the queued events concern. Events that came during the last read share this one."""
        events, self._events = self._events, []
        numbers, shas = {event.pull for event in events}, {event.checked_sha for event in events} - {None}
        watched = (state for subscriber in self.subscribers for state in subscriber.told.values())
        for number in {state.number for state in watched if state.number in numbers or state.head_sha in shas}:
            await self._refresh(forge, number)

    async def _follow_interest(self, forge: Forge, subscriber: Subscriber, interest: Interest) -> None:
        if interest.type == "unwatch":
            subscriber.told = {number: told for number, told in subscriber.told.items() if number not in interest.prs}
            return
        # Events wait meanwhile. They are matched against these heads, and may concern one that was just read.
        states = {
            number: await self._refresh(forge, number) for number in interest.prs if subscriber in self.subscribers
        }
        subscriber.told |= states
        subscriber.send(Snapshot(prs=tuple(states.values())))

    async def _refresh(self, forge: Forge, number: int) -> PullState:
        state = PullState.of(await forge.pull(number))
        for subscriber in self.subscribers:
            if subscriber.told.get(number, state) != state:
                subscriber.told[number] = state
                subscriber.send(Change(pr=state))
        return state
