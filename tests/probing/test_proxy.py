from monitoring.proxies import Proxies, parse_proxy
from portchecks.inventory.models import Check
from tests.support.proxy import ProxyServer


def test_probes_never_use_the_proxy(add_check, listener, pass_time, settings):
    with ProxyServer() as proxy:
        settings.PORTCHECKS_PROXIES = Proxies(*[parse_proxy(proxy.address)] * 2)
        add_check(listener.port)
        pass_time(65)
    assert (Check.objects.with_status().get().status, proxy.asked) == ("ok", [])
