"""Downloads an image that an issue or a comment shows. Anyone may have written its address.

So every address, and every redirect, must be on one of the forge's own hosts. The token goes only to the forge's web
address, and only for an upload: it would open the files of other private repositories too.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import httpx

from a2d2.adapters.images import BadImage, too_large
from a2d2.adapters.network.transport import NetworkTransport
from a2d2.adapters.network.variables import NetworkRefused
from a2d2.domain.errors import Unavailable
from a2d2.domain.images import MAX_FILE_BYTES

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
HEADERS = {"User-Agent": "a2d2", "Accept-Encoding": "identity"}
TIMEOUT_SECONDS = 15
MAX_REDIRECTS = 5


@dataclass(frozen=True)
class Attachments:
    web: str
    """The forge's web address."""
    token: Callable[[], Awaitable[str]]
    upload_path: str
    """A pattern for the paths of uploads, under the web address."""
    other_hosts: str = "(?!)"
    """A pattern for the forge's other hosts."""

    def locate(self, address: str, base: str = "/") -> httpx.URL:
        """Returns the whole address, if it is the forge's. A relative one is taken from that path of the forge."""
        try:
            url = httpx.URL(self.web + base).join(address)
        except (httpx.InvalidURL, ValueError):
            raise BadImage("its address is not valid") from None
        if not self.is_own(url):
            raise BadImage("it is not on the forge, and a2d2 fetches images from nowhere else")
        return url.copy_with(userinfo=b"", fragment=None)

    def is_own(self, url: httpx.URL) -> bool:
        is_other_host = url.scheme == "https" and not url.port and re.fullmatch(self.other_hosts, url.host)
        return self._is_web(url) or bool(is_other_host)

    def is_upload(self, url: httpx.URL) -> bool:
        pattern = re.escape(httpx.URL(self.web).path.rstrip("/")) + self.upload_path
        return self._is_web(url) and bool(re.fullmatch(pattern, url.raw_path.decode(), re.IGNORECASE))

    async def download(self, url: httpx.URL) -> bytes:
        """No error repeats an address, since a signed one is a secret."""
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                httpx.AsyncClient(headers=HEADERS, timeout=None, transport=NetworkTransport()) as client,
            ):
                return await self._follow(client, url)
        except (httpx.HTTPError, httpx.InvalidURL, NetworkRefused, TimeoutError) as error:
            raise Unavailable(f"{url.host} did not give it ({type(error).__name__})") from None

    async def _follow(self, client: httpx.AsyncClient, url: httpx.URL) -> bytes:
        for _ in range(MAX_REDIRECTS):
            headers = {"Authorization": f"Bearer {await self.token()}"} if self.is_upload(url) else {}
            async with client.stream("GET", url, headers=headers) as response:
                if not response.next_request:
                    return await _body(response)
                url = response.next_request.url
            if not self.is_own(url):
                raise BadImage(f"the forge points on to {url.host}, which is not one of its hosts")
        raise BadImage("the forge redirects in a circle")

    def _is_web(self, url: httpx.URL) -> bool:
        web = httpx.URL(self.web)
        return (url.scheme, url.host, url.port) == (web.scheme, web.host, web.port)


async def _body(response: httpx.Response) -> bytes:
    if not response.is_success:
        failure = Unavailable if response.is_server_error or response.status_code == 429 else BadImage
        raise failure(f"{response.url.host} answered {response.status_code}")
    body = bytearray()
    async for chunk in response.aiter_raw():  # never unpacked, which could fill the memory
        body += chunk
        if len(body) > MAX_FILE_BYTES:
            raise too_large()
    return bytes(body)
