"""One repository's socket to the relay, kept open through every failure."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from a2d2.adapters.network.trust import certificate_failure, ssl_context
from a2d2.adapters.network.upstream import upstream_for_url
from a2d2.adapters.racing import race
from a2d2.adapters.relay import protocol
from a2d2.adapters.relay.client import NotInstalled, one_line
from a2d2.adapters.relay.protocol import Activity, Change, Error, Frame, Hello, Interest, Snapshot
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.value import Value

FIRST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 60
PING_SECONDS = 30
PONG_SECONDS = 10
CLOSING_SECONDS = 1


class Updates(Value):
    """What the relay has sent since the last `Stream.take`."""

    fingerprints: dict[int, str] = {}
    numbers: frozenset[int] = frozenset()
    """The issues and pull requests that changed for certain. Those in a snapshot may be unchanged."""
    reconnected: bool = False


class Stream:
    def __init__(self, ask_ticket: Callable[[], Awaitable[str]]) -> None:
        self.error: str | None = None
        self.is_live = False
        """At first the stream is neither live nor in error."""
        self.changed = asyncio.Event()
        """Set when `error` or `is_live` changes, or there is something to take."""
        self._ask_ticket = ask_ticket
        self._updates = Updates()
        self._pulls: frozenset[int] = frozenset()
        self._pulls_changed = asyncio.Event()

    def watch(self, pulls: Iterable[int]) -> None:
        self._pulls = frozenset(pulls)
        self._pulls_changed.set()

    def take(self) -> Updates:
        self.changed.clear()
        updates, self._updates = self._updates, Updates()
        return updates

    async def run(self) -> None:
        """Keeps the socket open, reconnecting with back-off, until cancelled."""
        pause_seconds = FIRST_PAUSE_SECONDS
        while True:
            try:
                await self._connect(await self._ask_ticket())
            except Problem as problem:
                if self.is_live:
                    pause_seconds = FIRST_PAUSE_SECONDS
                self.error, self.is_live = str(problem), False
                self.changed.set()
                await asyncio.sleep(min(pause_seconds * random.uniform(1, 1.5), LONGEST_PAUSE_SECONDS))
                pause_seconds = min(pause_seconds * 2, LONGEST_PAUSE_SECONDS)
            else:
                pause_seconds, self.is_live = FIRST_PAUSE_SECONDS, False

    async def _connect(self, url: str) -> None:
        """Runs one connection. Returns if its ticket expires after it went live, and raises on any other end."""
        try:
            socket = await connect(url, ping_interval=None, close_timeout=CLOSING_SECONDS, **_network_options(url))
        except (OSError, ValueError, WebSocketException) as error:
            if untrusted := certificate_failure("the relay's stream", error):
                raise untrusted from None
            # Not the error's own words, which may quote the ticket.
            raise Unavailable(f"The relay's stream did not open ({type(error).__name__}).") from error
        try:
            await race(self._keep_receiving(socket), self._keep_watching(socket), _keep_pinging(socket))
        except ConnectionClosed as closed:
            if not (self.is_live and closed.rcvd and closed.rcvd.code == protocol.TICKET_EXPIRED):
                raise Unavailable(f"The relay's stream was cut ({one_line(str(closed))}).") from closed
        except TimeoutError:
            raise Unavailable("The relay has stopped answering.") from None
        finally:
            await socket.close()

    async def _keep_watching(self, socket: ClientConnection) -> None:
        watched: frozenset[int] = frozenset()
        while True:
            self._pulls_changed.clear()
            added, dropped, watched = self._pulls - watched, watched - self._pulls, self._pulls
            if added:
                await socket.send(Interest(type="watch", prs=tuple(sorted(added))).model_dump_json())
            if dropped:
                await socket.send(Interest(type="unwatch", prs=tuple(sorted(dropped))).model_dump_json())
            await self._pulls_changed.wait()

    async def _keep_receiving(self, socket: ClientConnection) -> None:
        while True:
            async with asyncio.timeout(PING_SECONDS + PONG_SECONDS):
                text = await socket.recv()
            if frame := protocol.decode(text, protocol.FRAME):
                self._handle(frame)

    def _handle(self, frame: Frame) -> None:
        match frame:
            case Hello() if not self._pulls:
                self._go_live()
            case Snapshot():
                # Not on the greeting: a relay that cannot read the forge would be up and down every second.
                self._go_live()
                self._record({state.number: state.fingerprint for state in frame.prs})
            case Change():
                self._record({frame.pr.number: frame.pr.fingerprint}, frame.pr.number)
            case Activity():
                self._record({}, frame.number)
            case Error(code=protocol.NOT_INSTALLED):
                raise NotInstalled(frame.install_url)

    def _go_live(self) -> None:
        if not self.is_live:
            self.error, self.is_live, self._updates = None, True, self._updates.but(reconnected=True)
            self.changed.set()

    def _record(self, fingerprints: dict[int, str], *numbers: int) -> None:
        updates = self._updates
        self._updates = updates.but(
            fingerprints=updates.fingerprints | fingerprints, numbers=updates.numbers.union(numbers)
        )
        self.changed.set()


def _network_options(url: str) -> dict[str, Any]:
    upstream = upstream_for_url(url)
    return {
        "proxy": upstream and upstream.url,
        **({"ssl": ssl_context()} if url.startswith("wss://") else {}),
        **({"proxy_ssl": ssl_context()} if upstream and upstream.tls else {}),
    }


async def _keep_pinging(socket: ClientConnection) -> None:
    while True:
        await asyncio.sleep(PING_SECONDS)
        await socket.send(protocol.PING)
