import email
import email.policy
import re
import socket
from datetime import UTC, datetime, timedelta

import pytest

from portchecks.alerts.channels.rendering import format_duration
from portchecks.alerts.mail import mail_domain
from portchecks.alerts.models import Incident
from portchecks.inventory import writes
from portchecks.inventory.models import Check


def text(message):
    return message.get_body(["plain"]).get_content().replace("\r\n", "\n")


def test_an_outage_and_its_recovery(recorder, check, smtp, clock, settings, wait):
    settings.PORTCHECKS_BASE_URL = "https://ports.example.test"
    clock.move_to(datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC))
    recorder.deviate(check)
    wait()
    clock.shift(115)
    recorder.recover(check)
    wait()

    alert, recovery = smtp.messages
    assert alert["Subject"] == "Down: port 5432 on db is not open"
    assert text(alert) == (
        "db.acme.test:5432 should be open, but it does not accept connections.\n\n"
        "Server: db\n"
        "Host: db.acme.test\n"
        "Port: 5432 (PostgreSQL)\n"
        "Expected: open\n"
        "Observed: closed\n"
        "Reason: The connection was refused.\n"
        "Address: 127.0.0.1\n"
        "Since: 2030-01-02 03:04:05 UTC\n\n"
        f"https://ports.example.test/incidents/{Incident.objects.get().pk}/\n\n"
        f"Acknowledge: {re.search(r'https://.*/acknowledge/.*', text(alert))[0]}\n\n"
        "Portchecks sent this because you are a member of Acme.\n"
    )
    assert recovery["Subject"] == "Recovered: port 5432 on db is open again"
    assert "The incident lasted 2 minutes 5 seconds." in text(recovery)
    assert "Observed: open (was closed)" in text(recovery)
    assert recovery["In-Reply-To"] == recovery["References"] == alert["Message-ID"]
    assert recovery["Message-ID"] != alert["Message-ID"]


def test_an_exposure_and_an_unknown_name_have_their_own_words(recorder, team, smtp, wait):
    server = writes.create_server(team, name="mail", host="münchen.test")
    [check] = writes.create_checks(server, [23], expected="closed")
    for confirm in (recorder.deviate, recorder.recover, recorder.lose_name, recorder.recover):
        confirm(check)
        wait()
    assert [message["Subject"] for message in smtp.messages] == [
        "Exposed: port 23 on mail is open",
        "Recovered: port 23 on mail is closed again",
        "Cannot check: port 23 on mail is unwatched",
        "Recovered: port 23 on mail is being watched again",
    ]
    assert "münchen.test (xn--mnchen-3ya.test)" in text(smtp.messages[0])
    assert "The name does not exist." in text(smtp.messages[2])


def test_an_edit_is_not_reported_as_the_port_coming_back(recorder, check, smtp, wait):
    recorder.deviate(check)
    wait()
    writes.update_check(check, expected="closed")
    recorder.recover(Check.objects.get())
    wait()
    assert smtp.messages[1]["Subject"] == "Recovered: port 5432 on db is passing after an edit"
    assert "open again" not in text(smtp.messages[1])


def test_no_late_alert_leaves_for_a_deleted_check(recorder, check, smtp, wait):
    recorder.deviate(check)
    writes.delete_checks(Check.objects.all())
    wait()
    assert smtp.messages == []


def test_a_name_stays_text(recorder, check, smtp, wait):
    recorder.deviate(check)
    Incident.objects.update(server_name="R&D <ü>\r\nBcc: x@other.test\u2028X: y")
    wait()
    [message] = smtp.messages
    subject = message["Subject"].strip()
    assert subject == "Down: port 5432 on R&D <ü> Bcc: x@other.test X: y is not open"
    assert "Bcc" not in message
    assert "R&amp;D &lt;ü&gt;" in message.get_body(["html"]).get_content()
    assert "Server: R&D <ü> Bcc: x@other.test X: y\n" in text(message)


def test_sending_does_not_look_up_its_own_name(recorder, check, smtp, monkeypatch, wait):
    monkeypatch.setattr(socket, "getfqdn", lambda *_: pytest.fail("Looked up its own name"))
    recorder.deviate(check)
    wait()
    assert smtp.messages[0]["Message-ID"].endswith("@[127.0.0.1]>")


def test_without_a_server_each_mail_is_a_file(recorder, check, settings, tmp_path, caplog, wait):
    settings.EMAIL_BACKEND = "portchecks.alerts.mail.EmailBackend"
    settings.EMAIL_FILE_PATH = tmp_path / "mail"
    recorder.deviate(check)
    wait()
    recorder.recover(check)
    wait()
    alert, recovery = sorted(settings.EMAIL_FILE_PATH.iterdir())
    assert "Host: db.acme.test\n" in alert.read_text()
    parsed = email.message_from_bytes(recovery.read_bytes(), policy=email.policy.default)
    assert parsed["Subject"].startswith("Recovered")
    assert caplog.text.count(str(alert)) == 1


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(-5, "1 second"), (60, "1 minute"), (3605, "1 hour"), (183_700, "2 days 3 hours")],
)
def test_durations(seconds, words):
    assert format_duration(timedelta(seconds=seconds)) == words


@pytest.mark.parametrize(
    ("base_url", "domain"),
    [
        ("https://Ports.Example.test:8443", "ports.example.test"),
        ("https://münchen.test", "xn--mnchen-3ya.test"),
        ("http://[::1]:8000", "[IPv6:::1]"),
    ],
)
def test_the_name_comes_from_the_base_url(base_url, domain):
    assert mail_domain(base_url) == domain
