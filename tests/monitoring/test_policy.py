"""Nothing here opens a socket: the policy is a pure function."""

from ipaddress import IPv6Address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitoring.policy import NetworkPolicy

COVERED_BY = {
    "public": "1.0.0.0 100.128.0.0 172.32.0.0 223.255.255.255 2a00::1 ::ffff:1.0.0.0 "
    "64:ff9b::1.0.0.0 2002:100::1",
    "private": "10.0.0.0 100.64.0.1 172.31.255.255 192.168.1.1 fd00::1 ::ffff:10.0.0.1 "
    "64:ff9b::10.0.0.1 2002:a00:1::",
    "loopback": "127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1",
    None: "0.0.0.0 :: 169.254.169.254 fe80::1 fe80::1%lo 224.0.0.1 ff02::1 255.255.255.255 "
    "::ffff:169.254.169.254 64:ff9b::169.254.169.254 2002:a9fe:a9fe:: 64:ff9b::127.0.0.1 "
    "2002:7f00:1:: 64:ff9b:1::1 ::127.0.0.1 2001::1 192.0.2.1 2001:db8::1 198.18.0.1 "
    "100.100.100.200 168.63.129.16 fd00:ec2::254 localhost 127.1 010.0.0.1",
}


@pytest.mark.parametrize("word", ["public", "private", "loopback"])
def test_a_word_covers_its_addresses_and_no_others(word):
    everything = " ".join(COVERED_BY.values()).split()
    assert list(filter(NetworkPolicy.parse(word).allows, everything)) == COVERED_BY[word].split()


def test_words_and_networks_add_up():
    policy = NetworkPolicy.parse(" Loopback, 169.254.7.0/24,10.1.2.3, 127.0.0.0/24 ")
    assert all(map(policy.allows, ["127.9.9.9", "169.254.7.255", "10.1.2.3"]))
    assert not any(map(policy.allows, ["169.254.8.0", "10.1.2.4", "1.0.0.0"]))


def test_all_of_ipv6_opens_no_way_to_ipv4():
    policy = NetworkPolicy.parse("::/0")
    assert policy.allows("2001:db8::1")
    assert not any(map(policy.allows, ["10.0.0.1", "::ffff:a00:1", "64:ff9b::a00:1", "2002:a00::"]))


@given(st.ip_addresses(v=4), st.integers(1, 32))
def test_a_network_ends_at_its_edges_in_every_spelling(address, prefix):
    network = ip_network((address, prefix), strict=False)
    policy = NetworkPolicy.parse(str(network))
    first, last = int(network[0]), int(network[-1])
    for number in (n % 2**32 for n in (first - 1, first, last, last + 1)):
        inside = first <= number <= last
        assert policy.allows(str(IPv6Address(0xFFFF << 32 | number))) == inside
        tunnelled = str(IPv6Address(0x2002 << 112 | number << 80))
        assert policy.allows(tunnelled) == (inside and number >> 24 != 127)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" ", "at least one"), ("public,privat", "'privat' is neither"), ("10.0.0.1/8", "10.0.0.0/8")],
)
def test_refuses_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        NetworkPolicy.parse(text)
