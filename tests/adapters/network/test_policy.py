from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from a2d2.adapters.network.policy import AddressKind, Destination, Policy, place_of, place_of_unresolved

OWN = [ip_address("10.1.2.3"), ip_address("2001:db8::5%eth0")]
PLACES = {
    AddressKind.THIS_MACHINE: "127.0.0.1 127.9.9.9 0.0.0.0 :: ::1 ::ffff:127.0.0.1 10.1.2.3 ::ffff:10.1.2.3"
    " 2001:db8::5",
    AddressKind.FORBIDDEN: "169.254.169.254 64:ff9b::a9fe:a9fe fe80::1 224.0.0.1 ff02::1 fd00:ec2::254 100.100.100.200",
    AddressKind.ELSEWHERE: "10.1.2.4 192.168.0.1 203.0.113.9 fd12::1 2001:db8::6",
}


@pytest.mark.parametrize(("place", "addresses"), PLACES.items())
def test_an_address_is_this_machine_or_forbidden_or_elsewhere(place, addresses):
    for address in addresses.split():
        assert place_of([ip_address(address)], OWN) is place, address
        assert place_of([ip_address("203.0.113.9"), ip_address(address)], OWN) is place, address


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_is_judged_the_same_in_ipv6_spelling(address):
    assert place_of([IPv6Address(f"::ffff:{address}")], OWN) is place_of([address], OWN)


def test_a_name_that_only_an_upstream_proxy_would_resolve_is_judged_by_its_spelling():
    assert (
        place_of_unresolved("metadata.google.internal") is place_of_unresolved("a.localhost") is AddressKind.FORBIDDEN
    )
    assert place_of_unresolved("example.org") is AddressKind.ELSEWHERE


@pytest.mark.parametrize(
    ("entry", "authority", "elsewhere", "here"),
    [
        ("example.org", "EXAMPLE.org.:443", True, False),
        ("example.org", "example.org:22", False, False),
        ("example.org", "a.example.org:443", False, False),
        ("*.example.org", "a.b.example.org:80", True, False),
        ("*.example.org", "badexample.org:80", False, False),
        ("localhost:5432", "localhost:5432", True, True),
        ("localhost:5432", "localhost:443", False, False),
        ("[0::1]:80", "[::1]:80", True, True),
        ("[::1]", "[::1]:80", True, False),
    ],
)
def test_an_entry_opens_its_host_and_only_with_a_port_this_machine(entry, authority, elsewhere, here):
    destination = Destination.parse(authority)

    assert Policy(False, (entry,)).may_reach(destination, AddressKind.ELSEWHERE) is elsewhere
    assert Policy(True, (entry,)).may_reach(destination, AddressKind.THIS_MACHINE) is here
    assert not Policy(True, (entry,)).may_reach(destination, AddressKind.FORBIDDEN)


@pytest.mark.parametrize("authority", ["a", "a:0", "a:65536", "a@b:80", "a\x1b:80", "[:::]:80", "a." * 200 + "b:80"])
def test_only_a_plain_host_and_port_is_a_destination(authority):
    with pytest.raises(ValueError):  # noqa: PT011
        Destination.parse(authority)
