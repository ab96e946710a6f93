"""Every connection here goes to a server that the test started."""

import asyncio
import os
import socket
from contextlib import AsyncExitStack

import pytest

from a2d2.adapters.network import proxy as proxy_module
from a2d2.adapters.network.proxy import Policy, serve_proxy

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"


class Network:
    def __init__(self, stack, path):
        self.stack, self.path = stack, str(path)
        self.refused, self.heard, self.resolved = [], [], []

    async def proxy(self, *allow, open=False):
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(self.path)
        await self.stack.enter_async_context(serve_proxy(listener, Policy(open, allow), self.refused.append))

    async def server(self, *replies, until=b"\r\n\r\n"):
        async def answer(reader, writer):
            for reply in replies:
                self.heard.append((await reader.readuntil(until)).decode())
                writer.write(reply)
            writer.close()

        server = await self.stack.enter_async_context(await asyncio.start_server(answer, "127.0.0.1", 0))
        return f"127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def ask(self, line, rest="\r\n"):
        reader, writer = await asyncio.open_unix_connection(self.path)
        writer.write(f"{line} HTTP/1.1\r\nHost: other.test\r\n{rest}".encode())
        try:
            return (await reader.read()).decode()
        finally:
            writer.close()


@pytest.fixture
async def network(tmp_path_factory, monkeypatch):
    def resolve(host, *arguments, **options):
        network.resolved.append(host)
        return real({"mirror.test": "203.0.113.9"}.get(host, host), *arguments, **options, flags=socket.AI_NUMERICHOST)

    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    async with AsyncExitStack() as stack:
        network = Network(stack, tmp_path_factory.mktemp("proxy") / "s")
        yield network


async def test_a_tunnel_carries_bytes_both_ways_to_a_listed_port(network):
    server = await network.server(b"x" * 3_000_000)
    await network.proxy(server)

    answer = await network.ask(f"CONNECT {server}", "\r\nearly\r\n\r\n")

    assert answer == "HTTP/1.1 200 Connection established\r\n\r\n" + "x" * 3_000_000
    assert network.heard == ["early\r\n\r\n"]


async def test_a_plain_request_arrives_with_its_body_and_the_host_that_was_checked(network):
    server = await network.server(OK, until=b"body")
    await network.proxy(server)

    answer = await network.ask(f"POST http://{server}/a?b", "Proxy-Connection: x\r\nContent-Length: 4\r\n\r\nbody")

    assert answer.endswith("hello")
    assert network.heard == [
        f"POST /a?b HTTP/1.1\r\nHost: {server}\r\nContent-Length: 4\r\nConnection: close\r\n\r\nbody"
    ]


@pytest.mark.parametrize("host", ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:7f00:1]"])
async def test_an_open_policy_refuses_this_machine_in_any_spelling(network, host):
    server = (await network.server(OK)).replace("127.0.0.1", host)
    await network.proxy(host, open=True)

    for line in (f"CONNECT {server}", f"GET http://{server}/"):
        status, *_, body = (await network.ask(line)).splitlines()
        assert status == f"HTTP/1.1 403 {body}"
        assert network.refused.pop() in body
        assert "sandbox.allow" in body
    assert not network.heard


async def test_a_closed_policy_does_not_resolve_a_name_that_it_refuses(network):
    await network.proxy("mirror.test")

    assert "403" in await network.ask("CONNECT Secret.test:443")
    assert (network.refused, network.resolved) == (["secret.test:443"], [])


async def test_a_proxy_on_this_machine_gets_the_login_and_only_checked_addresses(network, monkeypatch):
    upstream = await network.server(b"HTTP/1.1 200 OK\r\n\r\n", OK)
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:p%40ss@{upstream}")
    await network.proxy(open=True)

    assert (await network.ask("GET http://mirror.test/a")).endswith("hello")
    assert "403" in await network.ask(f"CONNECT {upstream}")
    assert "403" in await network.ask("CONNECT unknown.test:443")
    tunnel, request = network.heard
    assert tunnel.startswith("CONNECT 203.0.113.9:80 ")
    assert "Proxy-Authorization: Basic bWU6cEBzcw==" in tunnel
    assert request == "GET /a HTTP/1.1\r\nHost: mirror.test\r\nConnection: close\r\n\r\n"


async def test_a_listed_host_goes_upstream_by_name_and_no_error_page_comes_back(network, monkeypatch):
    upstream = await network.server(b"HTTP/1.1 407 No\r\nContent-Length: 12\r\n\r\nbWU6cEBzcw==")
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"me:p%40ss@{upstream}")
    monkeypatch.setenv("no_proxy", "10.0.0.0/8, .direct.test")
    await network.proxy("*.test")

    for line in ("GET http://unknown.test/", "CONNECT unknown.test:443"):
        answer = await network.ask(line)
        assert "407" in answer
        assert "bWU6" not in answer
        assert network.heard.pop().startswith(line)
    assert "does not resolve" in await network.ask("CONNECT a.direct.test:443")


@pytest.mark.parametrize("line", ["GET /", "GET ftp://a.test/", "TRACE http://a.test/", "CONNECT a.test", "\x16\x03"])
async def test_what_is_no_proxy_request_is_a_bad_request(network, line):
    await network.proxy(open=True)

    assert (await network.ask(line)).startswith("HTTP/1.1 400")


async def test_endless_headers_are_cut_off(network):
    await network.proxy()

    assert (await network.ask("CONNECT a.test:443", "X: " + "x" * 66_000)).startswith("HTTP/1.1 400")


async def test_a_silent_client_is_dropped_and_the_next_one_served(network, monkeypatch):
    monkeypatch.setattr(proxy_module, "MAX_CONNECTIONS", 1)
    monkeypatch.setattr(proxy_module, "REQUEST_SECONDS", 0.5)
    await network.proxy()
    silent, writer = await asyncio.open_unix_connection(network.path)

    assert "403" in await network.ask("CONNECT a.test:443")
    assert silent.at_eof()
    writer.close()


async def test_leaving_closes_open_tunnels_and_the_listener(network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        await network.proxy(at := f"127.0.0.1:{server.getsockname()[1]}")
        reader, writer = await asyncio.open_unix_connection(network.path)
        writer.write(f"CONNECT {at} HTTP/1.0\r\n\r\n".encode())
        await reader.readuntil(b"\r\n\r\n")

        await network.stack.aclose()

        assert await reader.read() == b""
        writer.close()
        with pytest.raises(ConnectionRefusedError):
            await asyncio.open_unix_connection(network.path)
