"""The transport of every HTTP client of a2d2's. It applies the user's proxy and authorities to each request."""

import asyncio
import re
import ssl
from types import ModuleType

import httpx
from socksio import SOCKSError

from a2d2.adapters.network.policy import Destination
from a2d2.adapters.network.trust import certificate_failure, ssl_context
from a2d2.adapters.network.upstream import DEFAULT_PORTS, Upstream, login_refused, upstream_for

SOCKS_SECONDS = 30
LOGIN_REFUSED = re.compile(r"^407 |Invalid username/password|^Requested .* from proxy server")


class NetworkTransport(httpx.AsyncBaseTransport):
    """Raises NetworkRefused for what no wait mends. A client with a transport does not read the proxy variables."""

    def __init__(self, library: ModuleType = httpx) -> None:
        """`library` is httpx, or its fork httpx2 for the models' SDKs."""
        self._library = library
        self._pools: dict[tuple[Upstream | None, ssl.SSLContext], httpx.AsyncBaseTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        # A request to an address that was checked has its host's name here, and no_proxy may list that.
        host = request.extensions.get("sni_hostname") or url.host
        destination = Destination(host.lower().rstrip("."), url.port or DEFAULT_PORTS.get(url.scheme, 0))
        upstream = upstream_for(url.scheme, destination)
        try:
            if upstream and upstream.is_socks:
                return await self._through_socks(request, upstream)
            return await self._pool(upstream).handle_async_request(request)
        except self._library.TransportError as error:
            if failure := certificate_failure(f"{host} or its proxy" if upstream and upstream.tls else host, error):
                raise failure from None
            if upstream and isinstance(error, self._library.ProxyError) and LOGIN_REFUSED.search(str(error)):
                raise login_refused(f"The proxy {upstream}") from None
            if upstream and isinstance(error, self._library.ConnectError | self._library.ProxyError):
                raise type(error)(f"through the proxy {upstream}: {error}") from error
            raise

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    async def _through_socks(self, request: httpx.Request, upstream: Upstream) -> httpx.Response:
        """httpx neither limits the time of a SOCKS handshake nor translates its errors."""

        async def limit_handshake(event: str, _: object) -> None:
            if "setup_socks5" in event and not deadline.expired():
                is_starting = event.endswith(".started")
                deadline.reschedule(asyncio.get_running_loop().time() + SOCKS_SECONDS if is_starting else None)

        request.extensions = {**request.extensions, "trace": limit_handshake}
        try:
            async with asyncio.timeout(None) as deadline:
                return await self._pool(upstream).handle_async_request(request)
        except (TimeoutError, SOCKSError) as error:
            raise self._library.ProxyError("it gave no answer in SOCKS 5") from error

    def _pool(self, upstream: Upstream | None) -> httpx.AsyncBaseTransport:
        context = ssl_context()
        if (upstream, context) not in self._pools:
            proxy = upstream and self._library.Proxy(upstream.url, ssl_context=context if upstream.tls else None)
            self._pools[upstream, context] = self._library.AsyncHTTPTransport(verify=context, proxy=proxy)
        return self._pools[upstream, context]
