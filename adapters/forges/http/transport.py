"""HTTP to a forge's API: the token, redirects, pages, and the translation of failures into a2d2's errors."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from a2d2.adapters.forges.hosts import api_url, host
from a2d2.adapters.forges.http.rate_limit import Access, Traffic, refreshed, traffic_of
from a2d2.adapters.forges.http.schemas import Rendered
from a2d2.adapters.forges.tokens import FINE_GRAINED, Credentials
from a2d2.adapters.network.transport import NetworkTransport
from a2d2.adapters.network.variables import NetworkRefused
from a2d2.domain.errors import Forbidden, NotFound, Problem, Unavailable

T = TypeVar("T")
Query = Mapping[str, str | int]

HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28", "User-Agent": "a2d2"}
HTML = "application/vnd.github.full+json"
FIRST_PAGE = {"page": 1, "per_page": 100, "limit": 50}  # GitHub's largest page, and Gitea's
TIMEOUT_SECONDS = 30
MAX_REDIRECTS = 5
# A secondary limit may show only in its message, and that on new issues and comments even as a failed validation.
RATE_LIMIT_WORDS = {403: "rate limit|abuse detection|submitted too quickly", 422: "submitted too quickly"}

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Rejected(Problem):
    """The forge would not make this change, perhaps because it is made already."""


class Transport:
    def __init__(self, tokens: Credentials) -> None:
        self._tokens = tokens
        self._host = host(tokens.forge)
        self._api = api_url(tokens.forge)
        self._graphql = httpx.URL(f"{self._api.removesuffix('/v3')}/graphql")
        self._client = httpx.AsyncClient(headers=HEADERS, timeout=TIMEOUT_SECONDS, transport=NetworkTransport())

    async def aclose(self) -> None:
        await self._client.aclose()

    async def traffic(self) -> Traffic:
        return self._traffic(await self._tokens.token())

    async def get(self, path: str, shape: type[T], query: Query | None = None) -> T:
        return parse(await self._send("GET", httpx.URL(self._api + path, params=query)), shape)

    async def rendered(self, path: str) -> str:
        """The HTML of an issue or a comment on GitHub. It is never cached, since its signed addresses expire."""
        return parse(await self._send("GET", httpx.URL(self._api + path), as_html=True), Rendered).body_html

    async def confirms(self, path: str) -> bool:
        """Asks a question to which the forge answers 204 for yes. For no it raises `NotFound`."""
        return (await self._send("GET", httpx.URL(self._api + path))).status_code == httpx.codes.NO_CONTENT

    async def write(self, method: str, path: str, shape: type[T], body: Mapping[str, object]) -> T:
        return parse(await self._send(method, httpx.URL(self._api + path), body=body), shape)

    async def graphql(self, query: str, variables: Mapping[str, object]) -> httpx.Response:
        """Sends a GraphQL query. Its errors come with the status 200, so the caller must check for them."""
        return await self._send("POST", self._graphql, body={"query": query, "variables": variables})

    async def delete(self, path: str) -> None:
        await self._send("DELETE", httpx.URL(self._api + path))

    async def download(self, path: str) -> AsyncGenerator[str]:
        """Downloads a text that the forge keeps in other storage, which is not given the token."""
        pointer = await self._send("GET", httpx.URL(self._api + path), leaves=True)
        url = pointer.url.join(pointer.headers.get("Location", ""))
        try:
            async with self._client.stream("GET", url, follow_redirects=True) as response:
                async for chunk in response.raise_for_status().aiter_text():
                    yield chunk
        except (httpx.HTTPError, NetworkRefused) as error:
            # Not an outage to wait out, since a firewall may bar the storage for good. Its address is a secret.
            raise NotFound(f"{url.host} did not give {path} ({type(error).__name__}).") from None

    async def every(self, path: str, shape: type[T], query: Query | None = None, key: str | None = None) -> list[T]:
        """All items of a list. `key` names it, if it comes wrapped in an object."""
        return [item async for page in self.pages(path, query, key) for item in items(page, shape, key)]

    async def unpaged(self, path: str, shape: type[T]) -> list[T]:
        """All items of a list that the forge sends whole when it is asked for no page."""
        return items(await self._send("GET", httpx.URL(self._api + path)), shape)

    async def page(self, path: str, shape: type[T], query: Query, number: int) -> tuple[list[T], bool]:
        """The items on one page of a list, and whether another follows."""
        page = await self._send("GET", httpx.URL(self._api + path, params={**FIRST_PAGE, **query, "page": number}))
        return items(page, shape), "next" in page.links

    async def pages(
        self, path: str, query: Query | None = None, key: str | None = None, etag: str | None = None
    ) -> AsyncIterator[httpx.Response]:
        """Yields each page of a list, or nothing if the first page still has this ETag."""
        page = await self._send("GET", httpx.URL(self._api + path, params={**FIRST_PAGE, **(query or {})}), etag=etag)
        if page.status_code == httpx.codes.NOT_MODIFIED:
            return
        seen = 0
        while True:
            yield page
            count = len(items(page, object, key))
            seen += count
            if not count or not (following := _next_page(page, seen)):
                if count >= FIRST_PAGE["per_page"]:  # it would keep its ETag when a page came to follow it
                    (await self.traffic()).forget(page.url)
                return
            page = await self._send("GET", following)

    async def _send(
        self,
        method: str,
        url: httpx.URL,
        body: Mapping[str, object] | None = None,
        etag: str | None = None,
        *,
        leaves: bool = False,
        as_html: bool = False,
    ) -> httpx.Response:
        """Sends one request. With `leaves`, a redirect out of the API is returned to the caller."""
        token = await self._tokens.token()
        headers = {"Authorization": f"Bearer {token}"}
        if as_html:
            headers["Accept"] = HTML
        if etag:
            headers["If-None-Match"] = etag
        if body:
            headers["Content-Type"] = "application/json"
        # As ASCII, which httpx would not send: in a long body Gitea garbles a character that straddles two reads.
        content = json.dumps(body) if body else None
        # httpx would follow a renamed repository's 301 by turning a POST into a GET: a success that wrote nothing.
        for _ in range(MAX_REDIRECTS):
            self._require_own_origin(url)
            request = self._client.build_request(method, url, headers=headers, content=content)
            response = await self._exchange(request, self._traffic(token))
            if not response.has_redirect_location:
                return response
            url = url.join(response.headers["Location"])
            if leaves and not str(url).startswith(f"{self._api}/"):
                return response
        raise Problem(f"{self._host} redirects in a circle. Check `url` and `api_url` in its `forges` entry.")

    async def _exchange(self, request: httpx.Request, traffic: Traffic) -> httpx.Response:
        is_plain_read = request.method == "GET" and "If-None-Match" not in request.headers
        is_plain_read = is_plain_read and request.headers["Accept"] != HTML
        kept = traffic.kept(request.url) if is_plain_read else None
        if kept:
            request.headers["If-None-Match"] = kept.headers["ETag"]
        access: Access = "query" if request.url == self._graphql else "read" if request.method == "GET" else "write"
        async with traffic.turn(access):
            try:
                response = await self._client.send(request)
            except httpx.RequestError as error:
                raise self._unreachable(error) from error
            seconds, quota_of = _retry_after_seconds(response), None if "Retry-After" in response.headers else access
            if _is_rate_limit(response) or (access == "query" and _reports_rate_limit(response)):
                raise traffic.limit(seconds, quota_of) if seconds else traffic.back_off(access)
        if response.is_error:
            raise self._failure(response)
        traffic.got_through(access)
        if seconds:  # that was the last request that the limit allows
            traffic.limit(seconds, quota_of)
        if is_plain_read:
            traffic.keep(response)
        return refreshed(kept, response) if kept else response

    def _traffic(self, token: str) -> Traffic:
        return traffic_of(self._host, self._api, self._tokens.holder(token))

    def _require_own_origin(self, url: httpx.URL) -> None:
        if _origin(url) != _origin(httpx.URL(self._api)):
            raise Problem(
                f"{self._api} points on to {_origin(url)}, which is not given its token. "
                "If the forge has moved there, change its `forges` entry."
            )

    def _unreachable(self, error: httpx.RequestError) -> Problem:
        if isinstance(error, httpx.UnsupportedProtocol):
            return Problem(f"{self._api} is not a web address. Begin it with https:// in its `forges` entry.")
        return Unavailable(f"{self._host} did not answer ({str(error) or type(error).__name__}).")

    def _failure(self, response: httpx.Response) -> Problem:
        status, reason = response.status_code, _reason(response)
        request = f"{response.request.method} {response.url.path}"
        if status == 401:
            return self._tokens.failure(f"{self._host} refused the token ({reason}).")
        if status >= 500 or status == 408:
            return Unavailable(
                f"{self._host} answered {status} ({reason}).", retry_after_seconds=_retry_after_seconds(response)
            )
        if status == 403:
            return Forbidden(f"{self._host} forbids {request} ({reason}). {_access_advice(response)}")
        if status in (404, 410):
            return NotFound(f"{self._host} has nothing at {request} ({reason}). Check that the token can see it.")
        return Rejected(f"{self._host} rejected {request} with {status} ({reason}).")


def parse(response: httpx.Response, shape: type[T]) -> T:
    try:
        parsed: T = _adapter(shape).validate_json(response.content)
    except ValidationError as error:
        raise _not_an_api(response) from error
    return parsed


def items(page: httpx.Response, shape: type[T], key: str | None = None) -> list[T]:
    try:
        listed = page.json()[key] if key else page.json()
        return list(map(_adapter(shape).validate_python, listed or []))  # Gitea writes null for an empty list
    except (ValueError, LookupError, TypeError) as error:
        raise _not_an_api(page) from error


def server_time(response: httpx.Response) -> datetime:
    """The forge's own clock, which its timestamps follow. Ours may be off."""
    return _http_date(response.headers.get("Date", "")) or datetime.now(UTC)


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _next_page(page: httpx.Response, seen: int) -> httpx.URL | None:
    # Gitea counts every list, but links only some, and by its public address, which may not be the one in use.
    if total := page.headers.get("X-Total-Count"):
        return page.url.copy_set_param("page", int(page.url.params["page"]) + 1) if seen < int(total) else None
    return page.url.join(page.links["next"]["url"]) if "next" in page.links else None


def _not_an_api(response: httpx.Response) -> Problem:
    return Problem(
        f"The answer from {response.url.copy_with(query=None)} is not what this kind of forge sends. "
        "Check `kind`, `url` and `api_url` in its `forges` entry."
    )


def _reason(response: httpx.Response) -> str:
    """The forge's error message, on one line. A proxy's error page has none worth showing."""
    try:
        failure = response.json()
        details = [
            (error.get("message") or f"{error.get('field')} is {error.get('code')}")
            if isinstance(error, dict)
            else error
            for error in failure.get("errors") or []
        ]
        return " ".join(": ".join([failure["message"], *details]).split())[:300]
    except (ValueError, LookupError, TypeError, AttributeError):
        return response.reason_phrase


def _access_advice(response: httpx.Response) -> str:
    advice = _permission_advice(response.headers)
    if response.request.headers["Authorization"].startswith(f"Bearer {FINE_GRAINED}"):
        advice += (
            " A fine-grained token writes only to the repositories of its account, or of one organisation that the "
            "account is a member of. For any other, use a classic token with the `repo` scope, or `gh auth login`."
        )
    return advice


def _permission_advice(headers: httpx.Headers) -> str:
    if "X-GitHub-SSO" in headers:
        return (
            "Authorise the token for the organisation's single sign-on, in GitHub's settings or with `gh auth refresh`."
        )
    if needed := headers.get("X-Accepted-GitHub-Permissions"):
        return f"Check that the token covers the repository, with the permission {needed.replace('; ', ' or ')}."
    return "Give the token and its account write access to the repository's contents, issues and pull requests."


def _is_rate_limit(response: httpx.Response) -> bool:
    status = response.status_code
    if status == 429 or (status == 403 and _retry_after_seconds(response) is not None):
        return True
    return status in RATE_LIMIT_WORDS and bool(re.search(RATE_LIMIT_WORDS[status], _reason(response).lower()))


def _reports_rate_limit(response: httpx.Response) -> bool:
    """GraphQL reports a limit with the status 200, and a secondary one perhaps only in words."""
    try:
        errors = [f"{error.get('type')} {error.get('message')}" for error in response.json()["errors"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        return False
    return bool(re.search("rate[ _]limit", " ".join(errors), re.IGNORECASE))


def _retry_after_seconds(response: httpx.Response) -> float | None:
    headers, now = response.headers, server_time(response)
    stated, reset = headers.get("Retry-After", ""), headers.get("X-RateLimit-Reset", "")
    if stated.isdecimal():
        return max(float(stated), 1)
    if until := _http_date(stated):
        return max((until - now).total_seconds(), 1)
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - now.timestamp(), 1)
    return None


def _http_date(text: str) -> datetime | None:
    try:
        return parsedate_to_datetime(text).replace(tzinfo=UTC)
    except ValueError:
        return None
