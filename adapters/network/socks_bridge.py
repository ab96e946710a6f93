"""Lets a program that knows only HTTP proxies use the user's SOCKS proxy, through a2d2's own."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from a2d2.adapters.network.proxy import Policy, serve_proxy
from a2d2.adapters.network.upstream import SOCKS


@asynccontextmanager
async def without_socks(variables: dict[str, str], hosts: tuple[str, ...]) -> AsyncIterator[dict[str, str]]:
    """Yields the variables with a2d2's proxy for any SOCKS one. Other users can reach it, so it serves only `hosts`."""
    if not (names := [name for name, value in variables.items() if value.startswith(f"{SOCKS}://")]):
        yield variables
        return
    listener = socket.create_server(("127.0.0.1", 0))
    async with serve_proxy(listener, Policy(open=False, allow=hosts), lambda _: None):
        yield variables | dict.fromkeys(names, f"http://127.0.0.1:{listener.getsockname()[1]}")
