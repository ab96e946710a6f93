"""Checks every request's origin, login and size. Any website, and any user of the machine, can call loopback."""

from secrets import compare_digest
from urllib.parse import parse_qs, quote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from a2d2.config.files import LIMIT_BYTES

BODY_LIMIT_BYTES = 4 * LIMIT_BYTES
"""Room for the largest document and the longest message. A browser spells a byte in up to three."""
LOGIN_SECONDS = 30 * 24 * 3600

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
    def __init__(self, app: ASGIApp, login_url: str) -> None:
        url = urlsplit(login_url)
        self.app = app
        self.token = parse_qs(url.query)["token"][0]
        self.hosts = {url.netloc, f"localhost:{url.port}"}
        # Browsers share cookies between ports, and each home has a panel of its own.
        self.cookie = f"a2d2-{url.port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = Request(scope, receive)
        if answer := self._early_response(request):
            return await answer(scope, receive, send_guarded)
        try:
            body = await _read_body(request)
        except ClientDisconnect:
            return None
        if body is None:
            refusal = PlainTextResponse(f"That is too long. A document holds {LIMIT_BYTES // 1024:,} KiB at most.", 413)
            return await refusal(scope, receive, send_guarded)
        return await self.app(scope, _replaying(body, receive), send_guarded)

    def _early_response(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self.hosts or request.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("The panel answers only its own pages. Open it with: a2d2 panel", 403)
        if request.method == "GET" and self._is_token(request.query_params.get("token", "")):
            # The redirect takes the token out of the address bar.
            welcome = RedirectResponse(quote("/" + request.scope["path"].lstrip("/"), safe="/:"), 303)
            welcome.set_cookie(self.cookie, self.token, max_age=LOGIN_SECONDS, httponly=True, samesite="lax")
            return welcome
        if not self._is_token(request.cookies.get(self.cookie, "")):
            return PlainTextResponse("You are not logged in. Open the panel with: a2d2 panel", 401)
        return None

    def _is_token(self, given: str) -> bool:
        return compare_digest(given.encode(), self.token.encode())


async def _read_body(request: Request) -> bytes | None:
    """Reads the body, or returns None if it is too long. Bytes are counted, since a chunked body has no length."""
    if int(request.headers.get("content-length", 0)) > BODY_LIMIT_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > BODY_LIMIT_BYTES:
            return None
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
