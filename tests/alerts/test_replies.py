"""What each reply of a service comes to."""

import json

import pytest

from portchecks.alerts.channels.failures import Moved, Refused, TryAgain
from tests.alerts import services
from tests.support.http import HttpServer
from tests.support.raw_http import RawServer


@pytest.fixture(scope="module")
def service():
    with HttpServer(None) as server:
        yield server


@pytest.fixture
def send(service):
    def send(kind, *replies, **settings):
        service.requests.clear()
        service.answer = lambda _: replies[min(len(service.requests), len(replies)) - 1]
        return services.send(kind, services.settings_for(kind, service.url) | settings)

    return send


@pytest.mark.parametrize("kind", services.ACCEPTED)
@pytest.mark.parametrize("status", [400, 401, 403, 404])
@pytest.mark.parametrize("body", ["", "<html>no_service</html>", "[]", '{"error": "x", "id": 1}'])
def test_a_status_alone_is_not_final(send, kind, status, body):
    with pytest.raises(TryAgain, match=f"^HTTP {status} [A-Za-z ]+$") as failure:
        send(kind, (status, body))
    assert not failure.value.may_have_arrived


@pytest.mark.parametrize(("kind", "reply", "cause"), services.FINAL)
def test_what_the_service_calls_final(send, kind, reply, cause):
    with pytest.raises(Refused, match=cause):
        send(kind, reply)


@pytest.mark.parametrize(("kind", "reply", "cause"), services.PASSING)
def test_what_may_pass(send, kind, reply, cause):
    with pytest.raises(TryAgain, match=cause):
        send(kind, reply)


def test_a_webhook_may_answer_with_a_page(send):
    assert send("webhook", (200, "<html>Thanks</html>")) == "HTTP 200 OK"


def test_a_barred_answer_of_a_name_server_may_pass(send, service, nameserver):
    nameserver.records["hooks.test"] = ["192.0.2.1"]
    url = f"http://hooks.test:{service.port}/"
    with pytest.raises(TryAgain, match="PORTCHECKS_ALLOWED_NETWORKS"):
        send("slack", (200, "ok"), url=url)
    nameserver.records["hooks.test"] = ["127.0.0.1"]
    assert send("slack", (200, "ok"), url=url) == "HTTP 200 OK"


@pytest.mark.parametrize(
    ("status", "in_doubt"), [(429, False), (500, False), (502, True), (503, False), (504, True)]
)
def test_a_gateway_leaves_it_in_doubt(send, status, in_doubt):
    with pytest.raises(TryAgain) as failure:
        send("webhook", (status, ""))
    assert failure.value.may_have_arrived == in_doubt


def test_only_a_request_that_was_sent_may_have_arrived(send, closed_port):
    with RawServer(b"") as server:
        for port, in_doubt in ((server.port, True), (closed_port.port, False)):
            with pytest.raises(TryAgain) as failure:
                send("webhook", url=f"http://127.0.0.1:{port}/")
            assert failure.value.may_have_arrived == in_doubt


def test_a_body_that_drips_is_no_failure(send, monkeypatch):
    monkeypatch.setattr("monitoring.http._BODY_SECONDS", 0.2)
    with RawServer(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"1\r\nx\r\n") as slow:
        assert send("webhook", url=slow.url) == "HTTP 200 OK"


@pytest.mark.parametrize("header", ["nan", "inf", "-5", "soon"])
def test_a_senseless_retry_after_is_ignored(send, header):
    with pytest.raises(TryAgain) as failure:
        send("slack", (429, "", {"Retry-After": header}))
    assert failure.value.seconds == 0


def test_pagerduty_is_in_doubt_once_one_event_is_accepted(send):
    with pytest.raises(TryAgain) as failure:
        send("pagerduty", services.ACCEPTED["pagerduty"], (429, ""))
    assert failure.value.may_have_arrived


@pytest.mark.parametrize(("topic", "sent"), [("", None), ("1", None), ("45", 45)])
def test_a_telegram_topic(send, service, topic, sent):
    send("telegram", services.ACCEPTED["telegram"], topic=topic)
    assert json.loads(service.requests[0].body).get("message_thread_id") == sent


def test_a_telegram_group_that_became_a_supergroup(send, service):
    upgraded = services.telegram_error(400, "Upgraded", parameters={"migrate_to_chat_id": -1007})
    with pytest.raises(Moved) as moved:
        send("telegram", upgraded)
    assert moved.value.settings == {"server": service.url, "token": "1:token", "chat": "-1007"}
    with pytest.raises(TryAgain) as failure:
        send("telegram", upgraded, chat="-1007")
    assert not isinstance(failure.value, Moved)


@pytest.mark.parametrize(
    ("suffix", "query"),
    [
        ("/slack", "wait=true"),
        ("/github/?wait=false#top", "wait=true"),
        ("/?thread_id=7", "thread_id=7&wait=true"),
    ],
)
def test_discords_suffixes(send, service, suffix, query):
    send("discord", (200, "{}"), url=f"{service.url}/api/webhooks/1/token{suffix}")
    assert service.requests[0].path == f"/api/webhooks/1/token?{query}"


def test_ntfy_says_when_another_topic_got_it(send):
    assert "topic in the server's address" in send("ntfy", services.ACCEPTED["ntfy"], topic="mine")
