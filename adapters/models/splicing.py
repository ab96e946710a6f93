"""An HTTP client that sends a conversation's earlier messages as the bytes that they were last time.

The library and the SDKs go over every message and tool of every request, which in a long conversation takes most of the
time of a model's step. So they are shown only what is new, after a stand-in for the rest, which is replaced here.
"""

from collections.abc import Callable
from typing import Any, cast

import httpx2
from httpx2 import AsyncBaseTransport, AsyncClient, Request, Response, Timeout
from pydantic_core import from_json, to_json

from a2d2.adapters.network.transport import NetworkTransport

TIMEOUT = Timeout(None, connect=10)  # the `Watchdog` limits the rest

Adjustment = Callable[[list[dict[str, Any]], bool], None]
"""Changes the new messages in place, given whether they follow those of its last call."""


class Splicer(AsyncClient):
    def __init__(self, field: str, adjust: Adjustment | None = None) -> None:
        """`field` is where the protocol has its messages."""
        super().__init__(
            timeout=TIMEOUT, follow_redirects=True, transport=cast(AsyncBaseTransport, NetworkTransport(httpx2))
        )
        self._field = field
        self._adjust = adjust
        self.earlier = b""
        """If set, it replaces the next request's messages up to the first user message, which is the stand-in."""
        self.sent = b""
        """All the messages of the last request."""
        self.same_tools = False
        """If set, the last request's tools replace those of the next."""
        self._tools: object = None

    async def send(self, request: Request, **options: Any) -> Response:
        body = from_json(request.content)
        messages = body.pop(self._field)
        if self.same_tools and "tools" in body:
            body["tools"] = self._tools
        self._tools = body.get("tools")
        if self.earlier:
            del messages[: [message.get("role") for message in messages].index("user") + 1]
        if self._adjust:
            self._adjust(messages, bool(self.earlier))
        self.sent = b",".join(filter(None, (self.earlier, to_json(messages)[1:-1])))
        content = b'%b,"%b":[%b]}' % (to_json(body)[:-1], self._field.encode(), self.sent)
        headers = {**request.headers, "content-length": str(len(content))}
        whole = Request(request.method, request.url, headers=headers, content=content, extensions=request.extensions)
        return await super().send(whole, **options)
