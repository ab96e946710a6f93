"""The panel's login: a link with a token, which sets a cookie.

A browser sends a cookie to every port of its host, but only under the cookie's path. So a browser's pages are under a
secret path, the root, and its cookie is for that path alone. Neither the root nor the cookie gives the token away.
"""

import hmac
from urllib.parse import parse_qs, quote, urlsplit

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

LOGIN_SECONDS = 30 * 24 * 3600


class Login:
    def __init__(self, login_url: str) -> None:
        url = urlsplit(login_url)
        self.hosts = {url.netloc, f"localhost:{url.port}"}
        self._token = parse_qs(url.query)["token"][0]
        self.root = f"/{self._derive('root')[:24]}"
        # Each home has a panel of its own, and one cookie jar may serve them all.
        self._cookie_name, self._cookie = f"a2d2-login-{url.port}", self._derive("cookie")

    def has_token(self, request: Request) -> bool:
        return _same(request.query_params.get("token", ""), self._token)

    def has_cookie(self, request: Request) -> bool:
        return _same(request.cookies.get(self._cookie_name, ""), self._cookie)

    def welcome(self, request: Request) -> Response:
        """Sets the cookie, and takes the token out of the address bar. A program visits no other server unasked."""
        is_browser = "sec-fetch-dest" in request.headers or request.headers.get("user-agent", "").startswith("Mozilla/")
        root = f"{self.root}/" if is_browser else "/"
        response = RedirectResponse(quote(root + request.scope["path"].lstrip("/"), safe="/:"), 303)
        response.set_cookie(self._cookie_name, self._cookie, LOGIN_SECONDS, path=root, httponly=True, samesite="lax")
        return response

    def _derive(self, purpose: str) -> str:
        return hmac.new(self._token.encode(), purpose.encode(), "sha256").hexdigest()


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
