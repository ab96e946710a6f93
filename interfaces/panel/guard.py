"""Checks every request's origin, user, login and size. Any website, and any user of the machine, can call loopback."""

import os
import sys
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from a2d2.adapters.service.peers import Peers
from a2d2.config.files import LIMIT_BYTES
from a2d2.domain.images import MAX_FILE_BYTES
from a2d2.interfaces.panel.login import Login

BODY_LIMIT_BYTES = 4 * LIMIT_BYTES
"""Room for the largest document and the longest message. A browser spells a byte in up to three."""

UPLOADS = "/api/images"
TOO_LONG = f"That is too long. A document holds {LIMIT_BYTES // 1024:,} KiB at most."
UPLOAD_TOO_LONG = f"That is too large. An image may have {MAX_FILE_BYTES // 1_000_000} MB at most."

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, login: Login) -> None:
        self.app = app
        self.login = login
        self.peers = _peers()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        scope = _without_root(scope, self.login.root)
        request = Request(scope, receive)
        if answer := self._early_response(request):
            return await answer(scope, receive, send_guarded)
        is_upload = scope["path"] == UPLOADS
        try:
            body = await _read_body(request, MAX_FILE_BYTES if is_upload else BODY_LIMIT_BYTES)
        except ClientDisconnect:
            return None
        if body is None:
            refusal = PlainTextResponse(UPLOAD_TOO_LONG if is_upload else TOO_LONG, 413)
            return await refusal(scope, receive, send_guarded)
        return await self.app(scope, _replaying(body, receive), send_guarded)

    def _early_response(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self.login.hosts or request.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("The panel answers only its own pages. Open it with: a2d2 panel", 403)
        if not self._is_from_owner(request.scope):
            return PlainTextResponse("The panel answers only the user who runs its service.", 403)
        if request.method == "GET" and self.login.has_token(request):
            return self.login.welcome(request)
        if not self.login.has_cookie(request):
            return PlainTextResponse("You are not logged in. Open the panel with: a2d2 panel", 401)
        return None

    def _is_from_owner(self, scope: Scope) -> bool:
        """Others may learn the link, as from a browser's command line. Some SSH servers forward ports as root."""
        return not self.peers or self.peers.user(scope["client"], scope["server"]) in (os.geteuid(), 0)


def _peers() -> Peers | None:
    """None where the system cannot name a connection's user. Under WSL, the browser is outside Linux."""
    if sys.platform == "linux" and "microsoft" not in os.uname().release.lower():
        with suppress(OSError):
            if (peers := Peers()).can_tell():
                return peers
    return None


def _without_root(scope: Scope, root: str) -> Scope:
    """Routes know nothing of the root. It grants nothing either: only the cookie does."""
    if not scope["raw_path"].startswith(f"{root}/".encode()):
        return scope
    return {**scope, "path": scope["path"].removeprefix(root), "raw_path": scope["raw_path"][len(root) :]}


async def _read_body(request: Request, limit_bytes: int) -> bytes | None:
    """Reads the body, or returns None if it is too long. Bytes are counted, since a chunked body has no length."""
    if int(request.headers.get("content-length", 0)) > limit_bytes:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit_bytes:
            return None
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
