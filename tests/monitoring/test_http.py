from base64 import b64encode

import pytest

from monitoring import http
from monitoring.http import Barred, Client, NoReply, Unanswered, Url
from monitoring.policy import NetworkPolicy
from tests.support.certificate import Certificate
from tests.support.http import HttpServer
from tests.support.raw_http import RawServer


@pytest.fixture
def get(nameserver):
    nameserver.records = dict.fromkeys(["hooks.test", "other.test"], ("127.0.0.1",))

    def get(url, allowed="loopback", seconds=10):
        return Client(NetworkPolicy.parse(allowed), (nameserver.address,), seconds).request(
            Url.parse(url)
        )

    return get


def test_the_policy_judges_the_resolved_address(get):
    with HttpServer(lambda _: (200, "")) as server:
        with pytest.raises(Barred):
            get(f"http://hooks.test:{server.port}/", allowed="127.0.0.2/32")
        assert not server.requests
        get(f"http://hooks.test:{server.port}/a b?c=d")
    [request] = server.requests
    assert (request.path, request.headers["Host"]) == ("/a%20b?c=d", f"hooks.test:{server.port}")


def test_no_redirect_is_followed_and_a_reply_is_cut(get):
    with HttpServer(lambda _: (302, "x" * 100_000, {"Location": "/next"})) as server:
        reply = get(server.url)
    assert (reply.status, len(reply.body), len(server.requests)) == (302, http.MAX_REPLY_BYTES, 1)


def test_a_reply_that_trickles_is_cut_off(get):
    with RawServer(b"", b"H") as server, pytest.raises(Unanswered, match=r"within 0\.5 s"):
        get(f"{server.url}/secret", seconds=0.5)


def test_a_certificate_must_be_trusted_and_for_that_name(get, tmp_path, monkeypatch):
    certificate = Certificate(tmp_path, "hooks.test")
    with HttpServer(lambda _: (200, ""), tls=certificate.server) as server:
        with pytest.raises(NoReply, match="certificate verify failed") as failure:
            get(f"https://hooks.test:{server.port}/")
        assert not isinstance(failure.value, Unanswered)
        monkeypatch.setattr(http, "_tls", certificate.client)
        assert get(f"https://hooks.test:{server.port}/").status == 200
        with pytest.raises(NoReply, match="mismatch"):
            get(f"https://other.test:{server.port}/")


@pytest.mark.parametrize("framing", [b"Content-Length: 9999", b"Transfer-Encoding: chunked"])
@pytest.mark.parametrize("drip", [b"", b"1"])
def test_a_status_stands_whatever_becomes_of_the_body(get, framing, drip):
    with RawServer(b"HTTP/1.1 200 OK\r\n%s\r\n\r\n" % framing, drip) as server:
        assert get(server.url, seconds=1).status == 200


def test_a_request_that_was_sent_is_told_from_one_that_was_not(get, closed_port):
    with RawServer(b"") as server, pytest.raises(Unanswered):
        get(server.url)
    with pytest.raises(NoReply, match="refused") as failure:
        get(f"http://127.0.0.1:{closed_port.port}/")
    assert not isinstance(failure.value, Unanswered)


@pytest.mark.parametrize(
    ("written", "sent"),
    [("ann:p%40ss%2F", "ann:p@ss/"), ("ann:p@ß", "ann:p@ß"), (":tk_1", ":tk_1"), ("key", "key:")],
)
def test_credentials_are_sent_as_basic_authentication(get, written, sent):
    with HttpServer(lambda _: (200, "")) as server:
        get(f"http://{written}@hooks.test:{server.port}/")
    [request] = server.requests
    assert request.headers["Authorization"] == f"Basic {b64encode(sent.encode()).decode()}"
    assert request.headers["Host"] == f"hooks.test:{server.port}"


@pytest.mark.parametrize("password", ["hunter2/x", "hunter2#", "[hunter2]", "hunter2\u2100"])
def test_a_password_that_breaks_the_url_is_not_repeated(password):
    with pytest.raises(ValueError, match="Percent-encode") as failure:
        Url.parse(f"https://ann:{password}@hooks.test/")
    assert "hunter2" not in str(failure.value)


def test_interim_replies_are_passed_over(get):
    interim = b"HTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    with RawServer(interim + b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok") as server:
        assert get(server.url) == (200, {"content-length": "2"}, b"ok")
    with RawServer(interim) as server, pytest.raises(Unanswered):
        get(server.url)
