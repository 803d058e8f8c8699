import pytest

from monitoring import http
from monitoring.http import Barred, Client, NoReply, Unanswered, Url
from monitoring.policy import NetworkPolicy
from monitoring.proxies import Proxies, parse_exceptions, parse_proxy
from tests.support.certificate import Certificate
from tests.support.http import HttpServer
from tests.support.proxy import ProxyServer
from tests.support.raw_http import RawServer


@pytest.fixture
def proxy():
    with ProxyServer() as server:
        yield server


@pytest.fixture
def service(tmp_path, monkeypatch):
    certificate = Certificate(tmp_path, "hooks.test")
    monkeypatch.setattr(http, "_tls", certificate.client)
    with HttpServer(lambda _: (200, "ok"), tls=certificate.server) as server:
        server.url = f"https://hooks.test:{server.port}/s3cret"
        yield server


@pytest.fixture
def post(nameserver, proxy):
    # Nothing listens at this address, so only the proxy gets through.
    nameserver.records["hooks.test"] = ["127.0.0.2"]

    def post(url, through=proxy.address, allowed="127.0.0.2/32", seconds=10, **options):
        proxies = Proxies(parse_proxy(through), parse_proxy(through), **options)
        client = Client(NetworkPolicy.parse(allowed), (nameserver.address,), seconds, proxies)
        return client.request(Url.parse(url), b"{}")

    return post


def test_the_tunnel_leads_to_the_address_that_the_policy_judged(post, proxy, service):
    assert post(service.url).body == b"ok"
    assert proxy.asked == [f"CONNECT 127.0.0.2:{service.port}"]


def test_the_proxy_may_have_a_name(post, proxy, service, nameserver):
    nameserver.records["proxy.test"] = ["127.0.0.1"]
    assert post(service.url, f"http://proxy.test:{proxy.port}/").status == 200


def test_credentials_go_to_the_proxy_alone(post, proxy, service):
    proxy.credentials = "ann:hunter2/"
    with pytest.raises(NoReply, match="407 Proxy Authentication Required") as failure:
        post(service.url, f"http://ann:hunter2@{proxy.address}")
    assert "hunter2" not in str(failure.value)
    post(service.url, f"http://ann:hunter2%2F@{proxy.address}")
    [request] = service.requests
    assert not {"Authorization", "Proxy-Authorization"} & set(request.headers)


@pytest.mark.parametrize("by_name", [False, True])
def test_a_barred_destination_is_not_asked_for(post, proxy, service, by_name):
    with pytest.raises(Barred):
        post(service.url, allowed="127.0.0.1/32", by_name=by_name)
    assert proxy.asked == []


def test_a_name_is_left_to_the_proxy_only_if_the_operator_says_so(post, proxy, service, nameserver):
    nameserver.records.clear()
    with pytest.raises(NoReply, match="PORTCHECKS_PROXY_BY_NAME"):
        post(service.url)
    post(service.url, by_name=True)
    assert proxy.asked == [f"CONNECT hooks.test:{service.port}"]


def test_a_name_with_one_barred_address_is_not_left_to_the_proxy(post, service, nameserver):
    nameserver.records["hooks.test"].append("127.0.0.3")
    with pytest.raises(Barred):
        post(service.url, by_name=True)


def test_the_next_address_is_tried(post, proxy, service, nameserver):
    proxy.forbidden.add("127.0.0.2")
    with pytest.raises(NoReply, match=r"403 Forbidden.*PORTCHECKS_PROXY_BY_NAME"):
        post(service.url)
    nameserver.records["hooks.test"].append("127.0.0.3")
    assert post(service.url, allowed="loopback").status == 200


@pytest.mark.parametrize(
    ("host", "by_name", "asked"),
    [
        ("hooks.test", False, "CONNECT 127.0.0.2:{}"),
        ("hooks.test", True, "POST http://hooks.test:{}/hook"),
        ("127.0.0.2", False, "POST http://127.0.0.2:{}/hook"),
    ],
)
def test_plain_http(post, proxy, host, by_name, asked):
    proxy.credentials = "ann:hunter2"
    with HttpServer(lambda _: (200, "")) as server:
        post(f"http://{host}:{server.port}/hook", f"ann:hunter2@{proxy.address}", by_name=by_name)
    [request] = server.requests
    assert proxy.asked == [asked.format(server.port)]
    assert (request.headers["Host"], request.body) == (f"{host}:{server.port}", b"{}")
    assert "Proxy-Authorization" not in request.headers


def test_a_proxy_that_is_down_or_hangs_has_passed_nothing_on(post, service, closed_port):
    with RawServer(b"", b"H") as hanging:
        for port in (closed_port.port, hanging.port):
            with pytest.raises(NoReply, match=r"^The proxy") as failure:
                post(service.url, f"127.0.0.1:{port}", seconds=1)
            assert not isinstance(failure.value, Unanswered)


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("", "acme.test", False),
        ("*", "acme.test", True),
        ("localhost, ACME.test", "chat.acme.test", True),
        (".acme.test", "acme.test", True),
        ("*.acme.test", "chat.acme.test", True),
        ("acme.test", "notacme.test", False),
        ("acme.test:443", "acme.test", True),
        ("acme.test:8443", "acme.test", False),
        ("<local>,10.0.0.0/8", "10.1.2.3", True),
        ("10.0.0.0/8", "11.1.2.3", False),
        ("[::1]", "::1", True),
    ],
)
def test_no_proxy(no_proxy, host, is_direct):
    proxies = Proxies(https=parse_proxy("proxy.test:3128"), exceptions=parse_exceptions(no_proxy))
    assert (proxies.leading_to(True, host, 443) is None) == is_direct
