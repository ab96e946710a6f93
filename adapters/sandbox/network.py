"""Connects a sandbox to the network. Its server opens loopback ports inside it, and the worker serves them."""

import asyncio
import re
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress

from a2d2.adapters.editor import Editor
from a2d2.adapters.network.proxy import CHUNK_BYTES, MAX_CONNECTIONS, Policy, serve_proxy
from a2d2.adapters.network.user_settings import sandbox_network_settings
from a2d2.adapters.network.variables import NO_PROXY, PROXIES, network_variables
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.domain.errors import Problem

PROXY_PORT = 31280
"""Fixed, because cached homes and builds name it."""
LOOPBACK_ENTRY = re.compile(r"(localhost|127\.0\.0\.1):(\d+)")
USERS_PROXIES = tuple(spelling for name in (*PROXIES, NO_PROXY) for spelling in (name, name.upper()))


class SandboxNetwork:
    """A sandbox's network. Only bubblewrap has its own; other kinds get the user's settings and no a2d2 proxy."""

    def __init__(self, sandbox: Sandbox, *, is_open: bool) -> None:
        self._sandbox = sandbox
        self._policy = Policy(open=is_open, allow=sandbox.settings.allow)
        self._direct = sandbox_network_settings(None)
        self._proxied = self._direct
        self.forwarded: dict[int, str] = {}
        """This machine's name for each of its ports that the sandbox has on its own loopback."""
        if sandbox.is_bubblewrap:
            self._proxied = sandbox_network_settings(f"http://127.0.0.1:{PROXY_PORT}")
            entries = filter(None, map(LOOPBACK_ENTRY.fullmatch, sandbox.settings.allow))
            self.forwarded = {int(entry[2]): entry[1] for entry in entries}
        self.ports = sorted({PROXY_PORT, *self.forwarded}) if sandbox.is_bubblewrap else []
        self.certificates = self._proxied.readable

    def variables(self, *, offline: bool) -> dict[str, str]:
        """The network's variables. `offline` omits a proxy that would refuse all, since it changes tests' results."""
        is_useful = self._policy.open or self._policy.allow
        variables = (self._proxied if is_useful or not offline else self._direct).variables
        if self._policy.open and not self._sandbox.is_bubblewrap:  # "@" follows a login
            saved = network_variables()
            users = {name: saved.get(name.lower(), "@") for name in USERS_PROXIES}
            variables = variables | {name: value for name, value in users.items() if "@" not in value}
        # The user has asked for these as they are, but no other proxy can be reached from bubblewrap.
        asked_for = set(self._sandbox.settings.env) - set(USERS_PROXIES if self._sandbox.is_bubblewrap else ())
        return {name: value for name, value in variables.items() if name not in asked_for}

    def write_home_files(self) -> None:
        home = Editor(self._sandbox.home)  # it follows no link out of the folder
        for path, text in self._proxied.home_files.items():
            with suppress(Problem):  # a command has put something else there
                home.create(path, text)

    @asynccontextmanager
    async def serve(self, listeners: Sequence[socket.socket], on_refusal: Callable[[str], None]) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for listener in listeners:
                port = listener.getsockname()[1]
                await stack.enter_async_context(
                    serve_proxy(listener, self._policy, on_refusal)
                    if port == PROXY_PORT
                    else _forward(listener, self.forwarded[port], port)
                )
            yield


@asynccontextmanager
async def _forward(listener: socket.socket, host: str, port: int) -> AsyncIterator[None]:
    """Relays plain TCP to a port of this machine."""
    connections: set[asyncio.Task[None]] = set()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection(host, port)
            with closing(far_writer):
                await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(connections) >= MAX_CONNECTIONS:
            return writer.close()
        connections.add(connection := asyncio.create_task(relay(reader, writer)))
        connection.add_done_callback(connections.discard)
        return connection.add_done_callback(lambda _: writer.close())

    with closing(await asyncio.start_server(accept, sock=listener)):
        try:
            yield
        finally:
            for connection in connections:
                connection.cancel()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(CHUNK_BYTES):
        writer.write(data)
        await writer.drain()
    writer.write_eof()
