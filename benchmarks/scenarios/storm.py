"""Many incidents at once, while some channels hang."""

import json
import time
from datetime import datetime

from benchmarks.product import installed
from benchmarks.report import Result
from benchmarks.run import Run
from tests.support.http import HttpServer, Request
from tests.support.ports import ClosedPort
from tests.support.smtp import SmtpServer

_TEAMS, _HANGING = 100, 20
_SET_UP = """
from portchecks.accounts.teams import create_team, find_or_create_user
from portchecks.alerts.channel_writes import save_channel
from portchecks.alerts.models import Channel
from portchecks.inventory import writes
for number in range({teams}):
    team = create_team(f"team-{{number}}", find_or_create_user(f"owner-{{number}}@example.test"))
    for url in [{hanging!r}, {healthy!r}] if number < {count} else [{healthy!r}]:
        save_channel(Channel(team=team, kind="webhook"), {{"url": url}})
    server = writes.create_server(team, host=f"127.16.0.{{number + 1}}")
    writes.create_checks(server, {ports}, interval=10)
"""


def storm(run: Run) -> Result:
    """1,000 incidents across 100 teams, with 20 of the webhooks hanging."""
    ports, delays = run.fleet.add_ports("open", 10), []

    def receive(request: Request) -> tuple[int, str]:
        for event in json.loads(request.body)["data"]["events"]:
            opened = datetime.fromisoformat(event["incident"]["opened_at"])
            delays.append(time.time() - opened.timestamp())
        return 200, ""

    with (
        HttpServer(receive) as healthy,
        ClosedPort() as hanging,
        SmtpServer() as smtp,
        installed(run, EMAIL_URL=smtp.url) as product,
    ):
        hanging.listen_without_answering()
        product.start()
        script = _SET_UP.format(
            teams=_TEAMS,
            count=_HANGING,
            hanging=f"http://127.0.0.1:{hanging.port}/",
            healthy=healthy.url,
            ports=ports,
        )
        product.manage("shell", "-c", script)
        run.wait("quiet", 25)
        run.fleet.switch(ports, "closed")
        run.wait("waiting for the alerts", 120, lambda: len(delays) >= _TEAMS * len(ports))
        run.wait("waiting for repeats", 10)
    result = Result()
    result.add("Incidents that reached a healthy webhook", len(delays), at_least=1000)
    result.add("The last, after its confirmation", round(max(delays), 1), "s", at_most=30)
    result.add("Webhook messages", len(healthy.requests))
    result.add("Mails", len(smtp.messages))
    return result
