"""Which hosts and addresses a sandbox may reach. Pure rules: nothing here resolves a name or opens a socket."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

WEB_PORTS = (80, 443)
AUTHORITY = re.compile(
    r"(?:(?P<name>(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63})\.?|\[(?P<ipv6>[0-9a-f:.]+)\])(?::(?P<port>[0-9]{1,5}))?"
)
MAX_AUTHORITY_CHARACTERS = 260
THIS_MACHINE = tuple(map(ip_network, ("127.0.0.0/8", "0.0.0.0/8", "::1", "::")))
FORBIDDEN = tuple(
    map(
        ip_network,
        (
            *("169.254.0.0/16", "fe80::/10"),  # link-local, where most clouds keep their metadata service
            *("224.0.0.0/4", "ff00::/8", "255.255.255.255"),  # multicast and broadcast
            *("fd00:ec2::/32", "fd20:ce::254"),  # AWS, Google
            *("168.63.129.16", "100.100.100.200", "192.0.0.192"),  # Azure, Alibaba, Oracle
        ),
    )
)
ENDS_IN_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "::ffff:0:0:0/96", "::/96", "64:ff9b::/96")))
# An upstream proxy may resolve these even if this machine does not.
FORBIDDEN_NAMES = re.compile(
    r"metadata|metadata\.goog|metadata\.google\.internal|instance-data(\..*)?|(.*\.)?localhost"
)


class AddressKind(Enum):
    ELSEWHERE = auto()
    """Private ranges too, since a company's mirrors are there."""
    THIS_MACHINE = auto()
    FORBIDDEN = auto()


@dataclass(frozen=True)
class Destination:
    host: str
    """In lower case, with no final dot and no brackets."""
    port: int

    @classmethod
    def parse(cls, authority: str, default_port: int = 0) -> "Destination":
        """Parses a plain `host:port`, and raises ValueError for anything else, so the result is safe to print."""
        found = len(authority) <= MAX_AUTHORITY_CHARACTERS and AUTHORITY.fullmatch(authority.lower())
        if not found or (port := int(found["port"] or default_port)) not in range(1, 65536):
            raise ValueError("expected host:port")
        return cls(found["name"] or str(IPv6Address(found["ipv6"])), port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Policy:
    open: bool
    """Whether hosts that `allow` does not name may be reached."""
    allow: tuple[str, ...] = ()
    """The entries of `sandbox.allow`."""

    def lists(self, destination: Destination) -> bool:
        return any(_matches(entry, destination, WEB_PORTS) for entry in self.allow)

    def may_resolve(self, destination: Destination) -> bool:
        """Whether the name may be looked up. A DNS query alone can carry data out."""
        return self.open or self.lists(destination)

    def may_reach(self, destination: Destination, place: AddressKind) -> bool:
        if place is AddressKind.THIS_MACHINE:
            return any(_matches(entry, destination, ()) for entry in self.allow)
        return place is AddressKind.ELSEWHERE and self.may_resolve(destination)


def place_of(addresses: Collection[Address], own: Collection[Address]) -> AddressKind:
    """Where a host with these addresses is, by the most restricted of them. `own` are this machine's interfaces'."""
    spellings = {spelling for address in addresses for spelling in _spellings(address)}
    if any(address in network for address in spellings for network in FORBIDDEN):
        return AddressKind.FORBIDDEN
    if any(address in network for address in spellings for network in THIS_MACHINE):
        return AddressKind.THIS_MACHINE
    return AddressKind.ELSEWHERE if spellings.isdisjoint(map(_without_scope, own)) else AddressKind.THIS_MACHINE


def place_of_unresolved(host: str) -> AddressKind:
    return AddressKind.FORBIDDEN if FORBIDDEN_NAMES.fullmatch(host) else AddressKind.ELSEWHERE


def _spellings(address: Address) -> list[Address]:
    """The address, and the IPv4 address that it stands for, if any."""
    if isinstance(address, IPv4Address):
        return [address]
    if any(address in network for network in ENDS_IN_IPV4):
        return [_without_scope(address), IPv4Address(address.packed[-4:])]
    return [_without_scope(address), *filter(None, [address.sixtofour])]


def _without_scope(address: Address) -> Address:
    return ip_address(address.packed)


def _matches(entry: str, destination: Destination, default_ports: tuple[int, ...]) -> bool:
    ports = [int(found[1])] if (found := re.search(r":(\d+)$", entry)) else default_ports
    try:
        host = Destination.parse(entry.removeprefix("*."), destination.port).host
    except ValueError:  # such as [:::], which no request can name either
        return False
    is_named = destination.host.endswith(f".{host}") if entry.startswith("*.") else destination.host == host
    return is_named and destination.port in ports
