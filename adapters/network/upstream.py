"""The user's own proxy, from http_proxy, https_proxy and no_proxy."""

from base64 import b64encode
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_network
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from a2d2.adapters.network.policy import Address, Destination

DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Upstream:
    at: Destination
    tls: bool
    login: tuple[tuple[bytes, bytes], ...] = field(repr=False)
    """The header that carries the user's credentials, if there are any."""


def upstream_for(scheme: str, destination: Destination, addresses: Collection[Address]) -> Upstream | None:
    """The user's proxy for a destination, or None. A non-HTTP one raises ValueError, which may quote the login."""
    proxies = getproxies_environment()
    if scheme not in proxies or proxy_bypass_environment(str(destination), proxies):
        return None
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):  # a name, and not a range such as 10.0.0.0/8
            if any(address in ip_network(entry.strip(), strict=False) for address in addresses):
                return None
    url = urlsplit(proxies[scheme] if "://" in proxies[scheme] else f"http://{proxies[scheme]}")
    if url.scheme not in DEFAULT_PORTS:
        raise ValueError("expected an http:// or https:// URL")
    login = b64encode(unquote_to_bytes(f"{url.username}:{url.password or ''}"))
    return Upstream(
        Destination.parse(url.netloc.rpartition("@")[2], DEFAULT_PORTS[url.scheme]),
        tls=url.scheme == "https",
        login=((b"Proxy-Authorization", b"Basic " + login),) if url.username else (),
    )
