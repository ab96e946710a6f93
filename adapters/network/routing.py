"""Applies the policy to one destination, and says which addresses to dial for it."""

import asyncio
import socket
from concurrent.futures import Executor
from dataclasses import dataclass
from ipaddress import ip_address

import psutil

from a2d2.adapters.network.policy import Address, AddressKind, Destination, Policy, place_of, place_of_unresolved
from a2d2.adapters.network.upstream import Upstream, upstream_for
from a2d2.domain.errors import Problem


class HostRefused(Exception):
    """The policy forbids the destination. The message is one line, for the sandbox."""

    def __init__(self, destination: Destination, reason: str) -> None:
        super().__init__(f"a2d2 refused {destination}: {reason}")
        self.destination = destination


class Unreachable(Exception):
    """The destination is allowed but cannot be reached. The message is one line, for the sandbox."""


@dataclass(frozen=True)
class ProxyRoute:
    addresses: list[Address]
    """Of the upstream proxy if there is one, else of the destination. They are checked: dial these, never a name."""
    port: int
    upstream: Upstream | None = None
    pinned: Destination | None = None
    """The checked address to ask the upstream proxy for, where it must not resolve the name again."""


async def find_route(policy: Policy, scheme: str, destination: Destination, resolver: Executor) -> ProxyRoute:
    if not policy.may_resolve(destination):
        raise HostRefused(destination, "it is not in sandbox.allow")
    return await asyncio.get_running_loop().run_in_executor(resolver, _route, policy, scheme, destination)


def _route(policy: Policy, scheme: str, destination: Destination) -> ProxyRoute:
    addresses, own = _resolve(destination.host), _own_addresses()
    place = place_of(addresses, own) if addresses else place_of_unresolved(destination.host)
    if place is AddressKind.FORBIDDEN:
        raise HostRefused(
            destination, "it is a link-local, multicast or metadata address, which sandbox.allow cannot open"
        )
    if not policy.may_reach(destination, place):
        raise HostRefused(destination, "it is on this machine, and sandbox.allow does not name it with its port")
    try:
        upstream = upstream_for(scheme, destination, addresses) if place is AddressKind.ELSEWHERE else None
    except Problem:
        raise Unreachable("the user's own proxy is set wrongly; `a2d2 doctor` says how") from None
    if upstream is None:
        return ProxyRoute(addresses, destination.port)
    upstream_addresses = _resolve(upstream.at.host)
    if policy.lists(destination) or place_of(upstream_addresses, own) is AddressKind.ELSEWHERE:
        # The upstream proxy gets the name: a company's filters by name, and may be alone in resolving it.
        return ProxyRoute(upstream_addresses, upstream.at.port, upstream)
    # The upstream proxy is on this machine, and a second DNS answer could send it to loopback.
    if not addresses:
        raise HostRefused(destination, "its address cannot be checked, and it is not in sandbox.allow")
    return ProxyRoute(upstream_addresses, upstream.at.port, upstream, Destination(str(addresses[0]), destination.port))


def _resolve(host: str) -> list[Address]:
    """The host's addresses, with IPv4 first because a broken IPv6 route costs a timeout."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return []
    return sorted(dict.fromkeys(ip_address(entry[4][0]) for entry in found), key=lambda address: address.version)


def _own_addresses() -> list[Address]:
    entries = [entry for interface in psutil.net_if_addrs().values() for entry in interface]
    return [ip_address(entry.address) for entry in entries if entry.family in (socket.AF_INET, socket.AF_INET6)]
