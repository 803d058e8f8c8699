import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitoring.hosts import display_host, endpoint, is_address, normalise_host, parse_target


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (" 127.0.0.9", "127.0.0.9"),
        ("\ufeff\u200e db\u200b.test\u00a0\n", "db.test"),
        ("DB.Acme.Test.", "db.acme.test"),
        ("db_1.acme.test", "db_1.acme.test"),
        ("node1", "node1"),
        ("München.test", "xn--mnchen-3ya.test"),
        ("mu\u0308nchen.test", "xn--mnchen-3ya.test"),
        ("XN--MNCHEN-3YA.test", "xn--mnchen-3ya.test"),
        ("db_1.münchen.test", "db_1.xn--mnchen-3ya.test"),
        ("straße.test", "xn--strae-oqa.test"),
        ("１２７。０。０。１", "127.0.0.1"),
        ("[::1]", "::1"),
        ("2001:DB8:0:0::0001", "2001:db8::1"),
        ("::ffff:127.0.0.1", "127.0.0.1"),
    ],
)
def test_normalises(typed, stored):
    assert normalise_host(typed) == stored


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (" \u200b", "Enter a host"),
        ("127.1", "four numbers"),
        ("0x7f.0.0.1", "four numbers"),
        ("0x7f000001", "four numbers"),
        ("2130706433", "four numbers"),
        ("010.0.0.1", "leading zeros"),
        ("10.0.0.256", "0 to 255"),
        ("fe80::1%eth0", "zone"),
        ("10.0.0.0/24", "network"),
        ("10.0.0.1-20", "network"),
        ("2001:db8::/32", "network"),
        ("[::1", "IPv6"),
        ("db.test:22", "includes a port"),
        ("https://db.test", "URL"),
        ("db..test", "stray dot"),
        ("my server", "a space"),
        ("*.acme.test", r"'\*'"),
        ("db\r\n.test", "no host name"),
        ("-db.test", "hyphen"),
        ("xn--a.test", "international"),
        ("a" * 64 + ".test", "63"),
        ("abc." * 64 + "test", "253"),
    ],
)
def test_refuses_with_the_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        normalise_host(typed)


@pytest.mark.parametrize(
    ("pasted", "target"),
    [
        ("db.test", ("db.test", None)),
        (" db.test.:5432 ", ("db.test", 5432)),
        ("::1", ("::1", None)),
        ("[::1]", ("::1", None)),
        ("[::1]:443", ("::1", 443)),
        ("HTTPS://Shop.test/cart?next=a:1", ("shop.test", 443)),
        ("postgres://app:p@ss@[::1]:6432/app", ("::1", 6432)),
        ("tcp://db.test", ("db.test", None)),
    ],
)
def test_reads_a_pasted_target(pasted, target):
    assert parse_target(pasted) == target


def test_refuses_a_pasted_port_out_of_range():
    with pytest.raises(ValueError, match="65535"):
        parse_target("db.test:70000")


def test_shows_hosts():
    assert display_host("db_1.xn--mnchen-3ya.test") == "db_1.münchen.test"
    assert [endpoint("::1", 443), endpoint("db.test", 22)] == ["[::1]:443", "db.test:22"]
    assert all(map(is_address, ["::1", "127.0.0.1"]))
    assert not any(map(is_address, ["node1", "1.test"]))


@given(st.text("aF01x.:-_[]% üß中\u200d。", max_size=10) | st.text(max_size=5))
def test_a_stored_host_survives_being_shown_and_typed_again(text):
    try:
        host = normalise_host(text)
    except ValueError:
        return
    assert host.isascii()
    assert normalise_host(host) == normalise_host(display_host(host)) == host
    assert parse_target(endpoint(host, 22)) == (host, 22)
