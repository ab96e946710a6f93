"""The user's own proxy: which one a host is reached through, if any. Every client of a2d2's asks here."""

import re
import sys
from base64 import b64encode
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.parse import quote, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from a2d2.adapters.network.policy import Address, Destination
from a2d2.adapters.network.variables import NO_PROXY, PROXIES, NetworkRefused, network_variables
from a2d2.config.home import Home

SOCKS = "socks5h"
"""SOCKS 5, where the proxy resolves names. Libraries differ on what plain socks5:// means, so none is given that."""
DEFAULT_PORTS = {"http": 80, "https": 443, SOCKS: 1080}
SPELLINGS = {"socks5": SOCKS, "socks": SOCKS}  # GNOME writes socks://
LOOPBACK = ("localhost", "127.0.0.0/8", "::1")
"""Never asked of a proxy, which would see a token that was meant to stay here, and would reach its own machine."""
NO_PROXY_ENTRY = re.compile(r"(?:\w+://)?(?:\[(?P<bracketed>.+)\]|(?P<host>[^:]+))(?::(?P<port>\d{1,5}))?/?")


@dataclass(frozen=True)
class Upstream:
    scheme: str
    at: Destination
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.at}"

    @property
    def url(self) -> str:
        """With the login, so never to be shown."""
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if self.user else ""
        return f"{self.scheme}://{login}{self.at}"

    @property
    def tls(self) -> bool:
        return self.scheme == "https"

    @property
    def is_socks(self) -> bool:
        return self.scheme == SOCKS

    @property
    def login(self) -> tuple[tuple[bytes, bytes], ...]:
        """The header that carries the user's credentials to an HTTP proxy, if there are any."""
        credentials = b64encode(f"{self.user}:{self.password}".encode())
        return ((b"Proxy-Authorization", b"Basic " + credentials),) if self.user else ()


def upstream_for(scheme: str, destination: Destination, addresses: Collection[Address] = ()) -> Upstream | None:
    """The proxy for a destination, or None. `addresses` are the host's, if the caller has resolved it."""
    return None if is_exempt(destination, addresses) else upstream_of(scheme)


def upstream_for_url(url: str) -> Upstream | None:
    return upstream_for(*split_url(url))


def split_url(url: str) -> tuple[str, Destination]:
    """The scheme whose proxy serves a URL, and where the URL leads."""
    parts = urlsplit(url)
    scheme = "https" if parts.scheme in ("https", "wss") else "http"
    return scheme, Destination((parts.hostname or "").rstrip("."), parts.port or DEFAULT_PORTS[scheme])


def upstream_of(scheme: str) -> Upstream | None:
    """The proxy that is set for `http` or `https`."""
    variables = network_variables()
    if _uses_system_settings(variables):
        variables = {f"{name}_proxy": url for name, url in getproxies().items()}
    name = next(filter(variables.__contains__, (f"{scheme}_proxy", "all_proxy")), None)
    return _parse(name, variables[name]) if name else None


def is_exempt(destination: Destination, addresses: Collection[Address] = ()) -> bool:
    """Whether the destination is reached without a proxy, whichever is set."""
    with suppress(ValueError):
        addresses = [*addresses, ip_address(destination.host)]
    if any(_exempts(entry, destination, addresses) for entry in exemptions()):
        return True
    return _uses_system_settings(network_variables()) and bool(proxy_bypass(destination.host))


def exemptions() -> list[str]:
    return [*network_variables().get(NO_PROXY, "").lower().replace(",", " ").split(), *LOOPBACK]


def login_refused(upstream: str = "The proxy") -> NetworkRefused:
    return NetworkRefused(
        f"{upstream} wants another login. Write it into the proxy's URL, as in "
        f"https_proxy=http://USER:PASSWORD@HOST:PORT, in {Home.locate().secrets_file}."
    )


def _uses_system_settings(variables: dict[str, str]) -> bool:
    return sys.platform == "darwin" and variables.keys().isdisjoint(PROXIES)


def _exempts(entry: str, destination: Destination, addresses: Collection[Address]) -> bool:
    if found := NO_PROXY_ENTRY.fullmatch(entry):  # a bare IPv6 address or range does not match
        if found["port"] and int(found["port"]) != destination.port:
            return False
        entry = found["bracketed"] or found["host"].rstrip("/")
    with suppress(ValueError):  # a name, and not an address or a range
        network = ip_network(entry.replace("[", "").replace("]", ""), strict=False)
        return any(address in network for address in addresses)
    return entry == "*" or f".{destination.host}".endswith(f".{entry.lstrip('*.').rstrip('.')}")


def _parse(name: str, text: str) -> Upstream:
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        scheme = SPELLINGS.get(url.scheme, url.scheme)
        at = Destination.parse(url.netloc.rpartition("@")[2], DEFAULT_PORTS[scheme])
        if "@" in url.path + url.query + url.fragment:  # a password's / ? or # has cut the host short
            raise ValueError
    except (ValueError, KeyError):
        # Neither the value nor the error is shown, since both may hold a password.
        raise NetworkRefused(
            f"{name} is not a proxy that a2d2 can use. Write it as http://HOST:PORT, or with https:// or socks5://, "
            "and percent-encode any password."
        ) from None
    return Upstream(scheme, at, unquote(url.username or ""), unquote(url.password or ""))
