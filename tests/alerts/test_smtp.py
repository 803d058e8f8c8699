"""What each behaviour of a mail server comes to."""

import socket
import threading

import pytest

from portchecks.alerts.channels import smtp, smtp_connection
from portchecks.alerts.channels.failures import Refused, TryAgain, Unavailable
from tests.alerts import services
from tests.support.certificate import Certificate
from tests.support.scripted_smtp import DRIP, HANG_UP, SILENCE, ScriptedSmtp

ACCEPTED = "The mail server accepted the mail to owner@acme.test: 250 2.0.0 Queued as 4F2A"


@pytest.fixture
def mail_server(settings):
    with ScriptedSmtp() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server


def send():
    return services.send("members", {})


def failure():
    with pytest.raises((Refused, TryAgain)) as caught:
        send()
    return caught.value


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("550 5.1.1 <sender@acme.test>: User unknown in relay recipient table", Refused),
        ("550 5.1.10 RESOLVER.ADR.RecipientNotFound", Refused),
        ("550 No such user here", Refused),
        ("550 5.1.0 <ports@acme.test>: Sender address rejected: User unknown", TryAgain),
        ("550 5.1.0 Address rejected", TryAgain),
        ("550 5.1.1 <ports@acme.test>: Sender address rejected", TryAgain),
        ("552 5.2.2 Mailbox full", TryAgain),
        ("554 5.2.122 The recipient has exceeded their limit", TryAgain),
        ("550 5.2.1 The user is receiving mail too quickly", TryAgain),
        ("550 Mailbox is over quota", TryAgain),
        ("550 Your address is on a block list", TryAgain),
        ("450 4.1.1 User unknown", TryAgain),
    ],
)
def test_only_a_mailbox_that_does_not_exist_is_final(mail_server, reply, outcome):
    mail_server.replies["RCPT"] = reply
    error = failure()
    assert type(error) is outcome
    assert str(error).endswith(f"owner@acme.test: {reply}")


@pytest.mark.parametrize("starts_with_tls", [False, True])
def test_a_slow_server_is_waited_for(mail_server, settings, tmp_path, monkeypatch, starts_with_tls):
    certificate = Certificate(tmp_path, "localhost")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
    mail_server.tls, mail_server.starts_with_tls = certificate.server, starts_with_tls
    settings.EMAIL_USE_SSL, settings.EMAIL_USE_TLS = starts_with_tls, not starts_with_tls
    settings.EMAIL_HOST = "localhost"
    settings.EMAIL_HOST_USER = settings.EMAIL_HOST_PASSWORD = "ports"
    settings.EMAIL_TIMEOUT = 1
    mail_server.delays = {"": 1.2, "AUTH": 1.2, ".": 1.2}
    assert send() == ACCEPTED
    assert (len(mail_server.mails), "AUTH" in mail_server.commands) == (1, True)


def test_the_verdict_is_worth_a_longer_wait_than_any_other_reply(mail_server, monkeypatch):
    monkeypatch.setattr(smtp_connection, "REPLY_SECONDS", 1)
    mail_server.delays["."] = 1.5
    assert send() == ACCEPTED


@pytest.mark.parametrize("reply", ["421 Too busy", HANG_UP, SILENCE, DRIP])
def test_quit_does_not_matter(mail_server, reply):
    mail_server.replies["QUIT"] = reply
    assert send() == ACCEPTED


@pytest.mark.parametrize(
    ("command", "reply", "outcome", "in_doubt"),
    [
        ("", DRIP, Unavailable, False),
        ("", "554 Go away", Unavailable, False),
        ("EHLO", SILENCE, Unavailable, False),
        ("MAIL", "550 5.1.0 Sender rejected", Unavailable, False),
        ("RCPT", HANG_UP, TryAgain, False),
        ("DATA", SILENCE, TryAgain, False),
        (".", "451 4.3.0 Try later", TryAgain, False),
        (".", "552 5.2.2 Mailbox full", TryAgain, False),
        (".", HANG_UP, TryAgain, True),
        (".", SILENCE, TryAgain, True),
        (".", DRIP, TryAgain, True),
        (".", "Nonsense", TryAgain, True),
    ],
)
def test_only_a_whole_mail_with_no_verdict_may_have_arrived(
    mail_server, monkeypatch, command, reply, outcome, in_doubt
):
    monkeypatch.setattr(smtp, "DEADLINE_SECONDS", 1.5)
    mail_server.replies[command] = reply
    error = failure()
    assert (type(error), error.may_have_arrived) == (outcome, in_doubt)


def test_a_look_up_that_outlasts_the_deadline_sends_nothing_later(mail_server, monkeypatch):
    may_answer, look_up, talkers = threading.Event(), socket.getaddrinfo, []

    def hang(*arguments):
        talkers.append(threading.current_thread())
        may_answer.wait()
        return look_up(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", hang)
    monkeypatch.setattr(smtp, "DEADLINE_SECONDS", 0.1)
    assert "took more than" in str(failure())
    may_answer.set()
    talkers[0].join()
    assert mail_server.mails == []
