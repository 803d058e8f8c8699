import pytest


@pytest.fixture
def text(member, server):
    return lambda: member.get(f"/servers/{server.pk}/").text


def test_without_ports_it_says_what_to_do(text):
    assert "No ports yet" in text()


def test_shows_the_last_result(text, check, probed):
    assert "Waiting for a result" in text()
    probed(check, connect_us=1234)
    for expected in ("is-ok", "1.2 ms", " s ago", "Every minute"):
        assert expected in text()


def test_shows_a_change_being_confirmed(text, check, probed):
    probed(check, observed="closed", reason="refused", streak=1)
    assert "Confirming 1 of 3" in text()
    assert "The connection was refused." in text()


def test_stale_is_never_green(text, check, probed):
    probed(check, fresh_until_ms=1)
    assert "is-ok" not in text()
    assert "Not probed on time" in text()
    assert "Was open" in text()


def test_shows_each_address_and_says_when_ipv6_was_not_checked(text, check, probed):
    probed(check, addresses="127.0.0.2,open, ::1,closed,refused")
    assert "127.0.0.2:5432 open" in text()
    assert "[::1]:5432 closed" in text()
    assert "IPv6 was not checked" not in text()
    probed(check, addresses="127.0.0.2,open, ::1,unknown,no_route")
    assert "IPv6 was not checked" in text()
