"""Rate limits and cached replies for one forge and account, kept per process: each activity opens the forge anew."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Literal

import httpx
from cachetools import LRUCache, TTLCache

from a2d2.adapters.forges.forge import Account
from a2d2.adapters.forges.hosts import is_githubs_cloud
from a2d2.domain.errors import Unavailable

MAX_KEPT_BYTES = 32 * 1024 * 1024
REPLY_OVERHEAD_BYTES = 4096
MEMORY_SECONDS = 30
"""How long accounts and write access are cached, and so how long a person may command after losing access."""
UNSTATED_LIMIT_SECONDS = 60
MAX_DOUBLINGS = 4

Access = Literal["read", "write", "query"]
"""The kinds of request. A query is GraphQL's: a2d2 sends it no mutation."""

QUOTAS: dict[Access, str] = {"read": "core", "write": "core", "query": "graphql"}
"""Each API has an hourly quota of its own. Any other limit holds for both."""


class Traffic:
    def __init__(self, host: str) -> None:
        self.accounts: TTLCache[None, Account] = TTLCache(1, MEMORY_SECONDS)
        self.writers: TTLCache[tuple[str, str], bool] = TTLCache(1000, MEMORY_SECONDS)
        self._host = host
        self._kept: LRUCache[httpx.URL, httpx.Response] = LRUCache(MAX_KEPT_BYTES, _size)
        self._limited_until = dict.fromkeys(QUOTAS.values(), 0.0)
        self._refusals = Counter[Access]()
        self._write_gap_seconds = 1 if is_githubs_cloud(host) else 0
        self._writing = asyncio.Lock()
        self._next_write = 0.0

    def limit(self, seconds: float, quota_of: Access | None = None) -> Unavailable:
        """Holds back every request, or only those that share a quota that is spent."""
        for quota in [QUOTAS[quota_of]] if quota_of else QUOTAS.values():
            self._limited_until[quota] = max(self._limited_until[quota], time.monotonic() + seconds)
        return self._limited(seconds)

    def back_off(self, access: Access) -> Unavailable:
        """Waits out a limit that names no time: twice as long each time, until a request of this kind gets through."""
        if (seconds := self._seconds_left(access)) > 0:  # it was sent together with the one that was refused first
            return self._limited(seconds)
        self._refusals[access] += 1
        return self.limit(UNSTATED_LIMIT_SECONDS * 2 ** min(self._refusals[access] - 1, MAX_DOUBLINGS))

    def got_through(self, access: Access) -> None:
        del self._refusals[access]

    @asynccontextmanager
    async def turn(self, access: Access) -> AsyncIterator[None]:
        """Spaces out writes, and refuses requests while rate-limited. GitHub may ban an account that does neither."""
        self._require_no_limit(access)
        if not (access == "write" and self._write_gap_seconds):
            yield
            return
        async with self._writing:
            await asyncio.sleep(self._next_write - time.monotonic())
            self._require_no_limit(access)
            try:
                yield
            finally:
                self._next_write = time.monotonic() + self._write_gap_seconds

    def kept(self, url: httpx.URL) -> httpx.Response | None:
        return self._kept.get(url)

    def keep(self, reply: httpx.Response) -> None:
        if reply.status_code == httpx.codes.OK and "ETag" in reply.headers and _size(reply) <= MAX_KEPT_BYTES:
            self._kept[reply.url] = _copy(reply, reply)

    def forget(self, url: httpx.URL) -> None:
        self._kept.pop(url, None)

    def _require_no_limit(self, access: Access) -> None:
        if (seconds := self._seconds_left(access)) > 0:
            raise self._limited(seconds)

    def _seconds_left(self, access: Access) -> float:
        return self._limited_until[QUOTAS[access]] - time.monotonic()

    def _limited(self, seconds: float) -> Unavailable:
        return Unavailable(f"{self._host} is limiting the rate of requests.", retry_after_seconds=seconds)


@lru_cache(maxsize=16)
def traffic_of(host: str, api: str, holder: str) -> Traffic:
    """Returns the process's one `Traffic` for this address and account."""
    return Traffic(host)


def refreshed(kept: httpx.Response, answer: httpx.Response) -> httpx.Response:
    return _copy(kept, answer) if answer.status_code == httpx.codes.NOT_MODIFIED else answer


def _copy(reply: httpx.Response, latest: httpx.Response) -> httpx.Response:
    """Copies a reply, with the latest date, which is read as the forge's clock, and without the request's token."""
    headers = {name: reply.headers[name] for name in ("ETag", "Link", "X-Total-Count") if name in reply.headers}
    headers["Date"] = latest.headers.get("Date", "")
    return httpx.Response(200, headers=headers, content=reply.content, request=httpx.Request("GET", reply.url))


def _size(reply: httpx.Response) -> int:
    return len(reply.content) + REPLY_OVERHEAD_BYTES
