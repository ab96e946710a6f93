"""The HTTP proxy that is a sandbox's only way to the network. A connection carries one tunnel or one request."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import h11
import python_socks
from python_socks.async_.asyncio import Proxy as SocksProxy

from a2d2.adapters.network.policy import Destination, Policy
from a2d2.adapters.network.routing import HostRefused, ProxyRoute, Unreachable, find_route
from a2d2.adapters.network.trust import ssl_context
from a2d2.adapters.racing import race

__all__ = ["Policy", "serve_proxy"]

MAX_CONNECTIONS = 128
"""Further connections wait until one ends."""
MAX_HEADER_BYTES = 64 * 1024
CHUNK_BYTES = 64 * 1024
RESOLVER_THREADS = 4
REQUEST_SECONDS = 60
CONNECT_SECONDS = 15
IDLE_SECONDS = 900
"""An external agent's model may think for minutes before it sends a byte."""
NOT_FORWARDED = {b"host", b"connection", b"keep-alive", b"te", b"upgrade"}

Headers = list[tuple[bytes, bytes]]


@asynccontextmanager
async def serve_proxy(
    listener: socket.socket, policy: Policy, on_refusal: Callable[[str], None]
) -> AsyncIterator[None]:
    """Serves on a bound socket, and closes it and every connection at the end. `on_refusal` gets `host:port`."""
    listener.setblocking(False)
    listener.listen(socket.SOMAXCONN)
    # With threads of its own, a sandbox that asks for slow names holds up nothing else.
    resolver = ThreadPoolExecutor(RESOLVER_THREADS, "proxy-resolver")
    proxy = _Proxy(policy, on_refusal, resolver)
    accepting = asyncio.create_task(proxy.accept(listener))
    try:
        yield
    finally:
        accepting.cancel()
        resolver.shutdown(wait=False, cancel_futures=True)
        with listener:
            await asyncio.gather(accepting, return_exceptions=True)


class _Peer:
    """One side of a connection. Traffic in either direction puts off the deadline that both sides share."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        http: h11.Connection,
        deadline: asyncio.Timeout,
    ) -> None:
        self.reader, self.writer, self.http, self.deadline = reader, writer, http, deadline

    async def __aenter__(self) -> "_Peer":
        return self

    async def __aexit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self.writer.close()
                await self.writer.wait_closed()
        finally:
            self.writer.transport.abort()

    async def receive(self) -> h11.Event:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(CHUNK_BYTES))
        if not isinstance(event, h11.Event) or isinstance(event, h11.ConnectionClosed):
            raise ConnectionResetError
        return event

    async def send(self, *events: h11.Event) -> None:
        await self.write(b"".join(self.http.send(event) or b"" for event in events))

    async def write(self, data: bytes) -> None:
        if not self.deadline.expired():
            self.deadline.reschedule(asyncio.get_running_loop().time() + IDLE_SECONDS)
        self.writer.write(data)
        await self.writer.drain()


@dataclass(frozen=True)
class _Proxy:
    policy: Policy
    on_refusal: Callable[[str], None]
    resolver: Executor

    async def accept(self, listener: socket.socket) -> None:
        connections: set[asyncio.Task[None]] = set()
        try:
            while True:
                if len(connections) >= MAX_CONNECTIONS:
                    await asyncio.wait(connections, return_when=asyncio.FIRST_COMPLETED)
                try:
                    accepted, _ = await asyncio.get_running_loop().sock_accept(listener)
                except OSError:  # out of file descriptors, for now
                    await asyncio.sleep(1)
                    continue
                connections.add(connection := asyncio.create_task(self._serve(accepted)))
                connection.add_done_callback(connections.discard)
        finally:
            for connection in connections:
                connection.cancel()
            await asyncio.gather(*connections, return_exceptions=True)

    async def _serve(self, accepted: socket.socket) -> None:
        with accepted, suppress(OSError, h11.ProtocolError):  # a side hung up or timed out, and the other is cut off
            async with asyncio.timeout(REQUEST_SECONDS) as deadline:
                streams = await asyncio.open_connection(sock=accepted)
                async with _Peer(*streams, h11.Connection(h11.SERVER, MAX_HEADER_BYTES), deadline) as client:
                    await self._answer(client)

    async def _answer(self, client: _Peer) -> None:
        try:
            request = await client.receive()
            assert isinstance(request, h11.Request)
            destination = _destination(request)
        except (ValueError, h11.RemoteProtocolError):
            await _reply(client, 400, "a2d2's proxy takes CONNECT host:port, or a request for an http:// URL")
            return
        try:
            await self._carry(client, request, destination)
        except HostRefused as refusal:
            self.on_refusal(str(refusal.destination))
            await _reply(client, 403, str(refusal))
        except Unreachable as cause:
            await _reply(client, 502, f"a2d2 could not reach {destination}: {cause}")

    async def _carry(self, client: _Peer, request: h11.Request, destination: Destination) -> None:
        is_tunnel = request.method == b"CONNECT"
        route = await find_route(self.policy, "https" if is_tunnel else "http", destination, self.resolver)
        http_proxy = route.upstream if route.upstream and not route.upstream.is_socks else None
        async with await _dial(route, destination, client.deadline) as server:
            if http_proxy and (is_tunnel or route.pinned):
                await _open_tunnel(server, route.pinned or destination, list(http_proxy.login))
            if is_tunnel:
                await client.send(h11.Response(status_code=200, reason="Connection established", headers=[]))
                await _tunnel(client, server)
            else:
                if route.pinned:
                    server.http = h11.Connection(h11.CLIENT, MAX_HEADER_BYTES)
                login = list(http_proxy.login) if http_proxy and not route.pinned else None
                await server.send(_forwarded(request, destination, login))
                await race(_send_response(server, client, hide_errors=bool(login)), _send_body(client, server))


def _destination(request: h11.Request) -> Destination:
    if request.method == b"CONNECT":
        return Destination.parse(request.target.decode())
    url = urlsplit(request.target.decode())
    if url.scheme != "http" or request.method.upper() == b"TRACE":  # TRACE would echo the upstream proxy's login
        raise ValueError("expected an http:// URL")
    return Destination.parse(url.netloc, 80)


async def _dial(route: ProxyRoute, destination: Destination, deadline: asyncio.Timeout) -> _Peer:
    cause = "the name does not resolve"
    for address in route.addresses:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                streams = await _connect(str(address), route, route.pinned or destination)
            return _Peer(*streams, h11.Connection(h11.CLIENT, MAX_HEADER_BYTES), deadline)
        except ssl.SSLCertVerificationError:
            raise Unreachable("the certificate of the user's own proxy is not trusted; see SSL_CERT_FILE") from None
        except (OSError, python_socks.ProxyError) as error:
            cause = type(error).__name__
    raise Unreachable(f"the user's own proxy did not answer ({cause})" if route.upstream else cause)


async def _connect(
    address: str, route: ProxyRoute, target: Destination
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Connects to one of the route's addresses, and if that is a SOCKS proxy's, on to the target."""
    upstream = route.upstream
    if upstream and upstream.is_socks:
        login = (upstream.user or None, upstream.password or None)
        socks = SocksProxy(python_socks.ProxyType.SOCKS5, address, route.port, *login, rdns=True)
        return await asyncio.open_connection(sock=await socks.connect(target.host, target.port))
    if upstream and upstream.tls:
        return await asyncio.open_connection(address, route.port, ssl=ssl_context(), server_hostname=upstream.at.host)
    return await asyncio.open_connection(address, route.port)


async def _open_tunnel(upstream: _Peer, destination: Destination, login: Headers) -> None:
    target = str(destination).encode()
    await upstream.send(
        h11.Request(method="CONNECT", target=target, headers=[(b"Host", target), *login]), h11.EndOfMessage()
    )
    while not isinstance(response := await upstream.receive(), h11.Response):
        pass
    if response.status_code not in range(200, 300):
        raise Unreachable(f"the user's own proxy answered {response.status_code}")


async def _tunnel(client: _Peer, server: _Peer) -> None:
    async def copy(source: _Peer, target: _Peer) -> None:
        await target.write(source.http.trailing_data[0])
        while data := await source.reader.read(CHUNK_BYTES):
            await target.write(data)

    async def upload() -> None:
        await copy(client, server)
        if server.writer.can_write_eof():  # the client may still wait for the answer
            server.writer.write_eof()
            await asyncio.Future()

    await race(copy(server, client), upload())


def _forwarded(request: h11.Request, destination: Destination, upstream_login: Headers | None) -> h11.Request:
    """The request for the server, or with a login (even an empty one) for an upstream proxy.

    It is built anew, so that neither can read in it another host than the one that was checked.
    """
    url = urlsplit(request.target.decode())
    host = str(destination).removesuffix(":80")
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    return h11.Request(
        method=request.method,
        target=path if upstream_login is None else f"http://{host}{path}",
        headers=[(b"Host", host.encode()), *_end_to_end(request), *(upstream_login or ())],
    )


def _end_to_end(message: h11.Request | h11.Response) -> Headers:
    # With both lengths, the next server could find a second request in the body.
    is_chunked = any(name == b"transfer-encoding" for name, _ in message.headers)
    dropped = NOT_FORWARDED | {b"content-length"} if is_chunked else NOT_FORWARDED
    headers = [(name, value) for name, value in message.headers.raw_items() if name.lower() not in dropped]
    return [*(header for header in headers if not header[0].lower().startswith(b"proxy-")), (b"Connection", b"close")]


async def _send_body(client: _Peer, server: _Peer) -> None:
    """Sends the request's body, and then waits to be cancelled, since the response may take longer."""
    while isinstance(event := await client.receive(), h11.Data):
        await server.send(event)
    await server.send(h11.EndOfMessage())
    await asyncio.Future()


async def _send_response(server: _Peer, client: _Peer, *, hide_errors: bool) -> None:
    while not isinstance(response := await server.receive(), h11.Response):
        if client.http.they_are_waiting_for_100_continue:
            await client.send(h11.InformationalResponse(status_code=100, headers=[]))
    if hide_errors and response.status_code >= 400:  # a proxy's error page may quote the request, with its login
        await _reply(client, response.status_code, "The request failed at or behind the user's own proxy")
        return
    await client.send(
        h11.Response(status_code=response.status_code, reason=response.reason, headers=_end_to_end(response))
    )
    while isinstance(event := await server.receive(), h11.Data):
        await client.send(event)
    await client.send(h11.EndOfMessage())


async def _reply(client: _Peer, status: int, line: str) -> None:
    """Answers with the line as both reason and body: of a failed CONNECT, most tools show only the reason."""
    head = (
        f"HTTP/1.1 {status} {line}\r\nContent-Type: text/plain\r\nContent-Length: {len(line) + 1}\r\nConnection: close"
    )
    await client.write(f"{head}\r\n\r\n{line}\n".encode())
