"""What the proxy's settings mean for each part of Portchecks."""

import runpy

import pytest

from config.settings import proxies
from portchecks.operations.watchdog import heartbeat
from portchecks.sweeps import permission
from tests.alerts import services
from tests.support.environment import isolated_environment
from tests.support.http import HttpServer
from tests.support.proxy import ProxyServer


@pytest.fixture
def load(monkeypatch, settings):
    def load(**environment):
        with monkeypatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, value)
            settings.PORTCHECKS_PROXIES = runpy.run_path(proxies.__file__)["PORTCHECKS_PROXIES"]
        return settings.PORTCHECKS_PROXIES

    return load


@pytest.fixture
def proxy(load):
    with ProxyServer("ann:hunter2") as server:
        load(HTTP_PROXY=f"http://ann:hunter2@{server.address}")
        yield server


@pytest.fixture
def service():
    with HttpServer(lambda _: (200, "ok")) as server:
        yield server


def test_channels_and_the_heartbeat_use_it_unless_excepted(load, proxy, service, settings):
    settings.PORTCHECKS_HEARTBEAT_URL = f"{service.url}/ping"
    for no_proxy in ("other.test", "127.0.0.0/8"):
        load(HTTP_PROXY=f"ann:hunter2@{proxy.address}", NO_PROXY=no_proxy)
        services.send("slack", {"url": f"{service.url}/hook"})
        assert heartbeat.send()
    assert proxy.asked == [f"POST {service.url}/hook", f"GET {service.url}/ping"]
    assert len(service.requests) == 4


def test_the_proof_of_control_does_not_use_it(proxy, service, settings, team):
    settings.PORTCHECKS_PROOF_PORT = service.port
    service.answer = lambda _: (200, permission.proof_token(team))
    assert permission.reason_to_refuse(team, "127.0.0.1") == ""
    assert (len(service.requests), proxy.asked) == (1, [])


def test_the_heartbeat_sends_its_password_and_logs_none(service, settings, caplog):
    service.answer = lambda _: (401, "")
    settings.PORTCHECKS_HEARTBEAT_URL = f"http://ann:hunter2@127.0.0.1:{service.port}/"
    assert not heartbeat.send()
    assert service.requests[0].headers["Authorization"] == "Basic YW5uOmh1bnRlcjI="
    assert "401" in caplog.text
    assert "hunter2" not in caplog.text


def test_lower_case_wins_and_no_password_is_shown(load):
    loaded = load(HTTPS_PROXY="upper.test:1", https_proxy="http://ann:hunter2@lower.test:2/")
    assert (loaded.http, loaded.https.host, loaded.https.port) == (None, "lower.test", 2)
    assert "hunter2" not in repr(loaded)


@pytest.mark.parametrize(
    "url",
    ["socks5://proxy.test", "http://", "ann:hunter2/x@proxy.test", "ann:1/hunter2@proxy.test"],
)
def test_a_bad_proxy_is_named_without_its_password(load, url, caplog):
    assert load(HTTPS_PROXY=url).https is None
    assert "HTTPS_PROXY is ignored" in caplog.text
    assert "hunter2" not in caplog.text


def test_tests_do_not_inherit_a_proxy(monkeypatch, tmp_path):
    monkeypatch.setenv("https_proxy", "proxy.test:1")
    monkeypatch.setenv("NO_PROXY", "*")
    assert not {"https_proxy", "NO_PROXY"} & set(isolated_environment(tmp_path))
