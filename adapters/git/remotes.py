"""Turns a URL that a repository or a server names into a Remote that is safe to reach.

The token goes only to the forge, and no other host may be this machine or a link-local address.
"""

import asyncio
import re
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from ipaddress import IPv6Address, ip_address
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import httpx

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.network.transport import NetworkTransport
from a2d2.adapters.network.upstream import upstream_for_url
from a2d2.domain.errors import Fault, Problem, Unavailable

MAX_REDIRECTS = 5
TIMEOUT_SECONDS = 120
HOST = r"(?:[^/@\s]+@)?(?P<host>\w[\w.-]*|\[[0-9a-f:.]+\])"
WEB_URL = re.compile(rf"(?P<scheme>https?)://{HOST}(?P<port>:\d{{1,5}})?/(?P<path>.+)", re.ASCII | re.IGNORECASE)
SSH_URL = re.compile(rf"(?:ssh|git|git\+ssh|ssh\+git)://{HOST}(?::\d+)?/(?P<path>.+)", re.ASCII | re.IGNORECASE)
SCP_URL = re.compile(rf"(?!file:){HOST}:(?!//)/?(?P<path>.+)", re.ASCII | re.IGNORECASE)
# With a query or a dot segment, a request that carries the token could be aimed at any page of the forge.
PLAIN_PATH = re.compile(r"(?:(?!\.\.?/)(?:[\w.~+@-]|%20)+/)+", re.ASCII)
REFS = "/info/refs?service=git-upload-pack"


def web_url(named: str, parent: Remote) -> str:
    """The http(s) form of a URL from .gitmodules or .lfsconfig, without any login in it."""
    if named.startswith(("./", "../")) and not parent.is_local:
        named = urljoin(f"{parent.url}/", named)
    found = WEB_URL.fullmatch(named) or SSH_URL.fullmatch(named) or SCP_URL.fullmatch(named)
    if not found or not PLAIN_PATH.fullmatch(f"{(path := found['path'].rstrip('/'))}/"):
        raise Problem("Its URL is not a plain http(s) or ssh one.")
    forge, host = urlsplit(parent.forge_url), found["host"].lower()
    if found.re is not WEB_URL:
        is_forge = host.strip("[]").removeprefix("ssh.") == forge.hostname
        return f"{parent.forge_url}/{path}" if is_forge else f"https://{host}/{path}"
    scheme, port = found["scheme"].lower(), found["port"] or ""
    host += "" if (scheme, port) in (("http", ":80"), ("https", ":443")) else port
    return f"{forge.scheme}://{forge.netloc}/{path}" if host == forge.netloc.lower() else f"{scheme}://{host}/{path}"


def is_on_forge(url: str, remote: Remote) -> bool:
    return bool(remote.forge_url) and url.lower().startswith(f"{remote.forge_url.lower()}/")


async def remote_at(url: str, parent: Remote) -> Remote:
    """The Remote for an http(s) URL. Once a chain of URLs has left the forge, the token does not come back."""
    if is_on_forge(url, parent):
        return Remote(url=url, forge_url=parent.forge_url, authorization=parent.authorization)
    try:
        target = httpx.URL(url)
    except httpx.InvalidURL:
        target = httpx.URL()
    if target.scheme not in ("http", "https") or not target.host or (target.port or 0) > 65535:
        raise Problem("It leads to a URL that is not an http(s) one.")
    return Remote(url=url, forge_url=parent.forge_url, address=await _checked_address(target))


async def _checked_address(url: httpx.URL) -> str | None:
    """Resolves and checks the host's address. Returns None if a proxy connects, and so resolves the name."""
    proxied = upstream_for_url(str(url)) is not None
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        if not proxied:
            raise Unavailable(f"Cannot look up {url.host}: {error}") from None
        found = []
    addresses = [str(entry[4][0]) for entry in found]
    if any(map(is_forbidden, addresses)):
        raise Problem(f"{url.host} is this machine or a link-local address, which a repository may not name.")
    return None if proxied else min(addresses, key=lambda address: ":" in address)  # IPv4 is routed more often


def is_forbidden(address: str) -> bool:
    """Whether an IP address is link-local or this machine's own, which is one that a socket can be bound to."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = ip.ipv4_mapped or ip
    if ip.is_loopback or ip.is_link_local or ip.is_unspecified:
        return True
    try:
        with socket.socket(socket.AF_INET6 if ip.version == 6 else socket.AF_INET) as probe:
            probe.bind((str(ip), 0))
    except OSError:
        return False
    return True


async def follow_redirects(remote: Remote) -> Remote:
    """Where a repository that was renamed or moved is now."""
    async with http_client() as client, request(client, "GET", remote.but(url=remote.url + REFS)) as (_, final):
        return final.but(url=final.url.partition("/info/refs")[0])


def http_client() -> httpx.AsyncClient:
    # An explicit `auth` keeps httpx from sending a login that is written in a URL.
    return httpx.AsyncClient(timeout=TIMEOUT_SECONDS, transport=NetworkTransport(), auth=httpx.Auth())


@asynccontextmanager
async def request(
    client: httpx.AsyncClient, method: str, remote: Remote, headers: Mapping[str, str] = {}, body: bytes | Path = b""
) -> AsyncIterator[tuple[httpx.Response, Remote]]:
    """Streams a response and says who gave it. Each redirect is checked, and credentials stay with their host."""
    sent = httpx.Headers(headers)
    try:
        for _ in range(MAX_REDIRECTS + 1):
            async with _send(client, method, remote, sent, body) as response:
                if not response.has_redirect_location:
                    yield response, remote
                    return
            url = urljoin(remote.url, response.headers["Location"])
            if urlsplit(url)[:2] != urlsplit(remote.url)[:2]:
                sent = httpx.Headers({name: sent[name] for name in ("Accept", "Content-Type") if name in sent})
            remote = await remote_at(url, remote)
    except httpx.RequestError as error:
        raise Unavailable(f"Cannot reach {urlsplit(remote.url).hostname}: {error or type(error).__name__}") from None
    raise Fault(f"{urlsplit(remote.url).hostname} redirects more than {MAX_REDIRECTS} times.")


@asynccontextmanager
async def _send(
    client: httpx.AsyncClient, method: str, remote: Remote, headers: httpx.Headers, body: bytes | Path
) -> AsyncIterator[httpx.Response]:
    url, headers = httpx.URL(remote.url), headers.copy()
    if remote.authorization:
        headers.setdefault("Authorization", remote.authorization)
    if isinstance(body, Path):
        headers["Content-Length"] = str(body.stat().st_size)
        headers.pop("Transfer-Encoding", None)
    headers["Host"] = url.netloc.decode()
    async with client.stream(
        method,
        url.copy_with(host=remote.address) if remote.address else url,
        headers=headers,
        content=_chunks(body) if isinstance(body, Path) else body,
        extensions={"sni_hostname": url.raw_host.decode()} if remote.address else {},
    ) as response:
        yield response


async def _chunks(file: Path) -> AsyncIterator[bytes]:
    with file.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            yield chunk
