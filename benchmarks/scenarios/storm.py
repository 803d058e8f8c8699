"""Many incidents at once: while some channels hang, and behind one parent."""

import json
import re
import time
from datetime import datetime

from benchmarks.checks import address_of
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


def parent(run: Run) -> Result:
    """A parent and its 1,000 children stop answering, and come back."""
    [port] = ports = run.fleet.add_ports("open", 1)
    children = run.scaled(1000)
    with SmtpServer() as smtp, installed(run, EMAIL_URL=smtp.url) as product:
        product.start()
        product.manage("create_team", "acme", "--owner", "owner@example.test")
        rows = (f"child-{n},{address_of(n)},{port},router" for n in range(1, children + 1))
        file = run.folder / "family.csv"
        file.write_text(
            "\n".join(["server,host,port,parent", f"router,{address_of(0)},{port},", *rows])
        )
        product.manage("import_checks", file, "--team", "acme")
        run.wait("first results", 70)
        run.fleet.switch(ports, "closed")
        stopped = time.time()
        run.wait("waiting for the alert", 120, lambda: smtp.messages, every=0.25)
        took = round(time.time() - stopped, 1)
        run.wait("waiting for more", 100)
        alerts = list(smtp.messages)
        run.fleet.switch(ports, "open")
        run.wait("waiting for the recovery, and for more", 150)

    listed = re.search(r"with ([\d,]+) servers", alerts[0]["Subject"]) if alerts else None
    result = Result()
    result.add("Alerts", len(alerts), at_most=1)
    result.add("Children in it", listed and int(listed[1].replace(",", "")), at_least=children)
    result.add("From the stop to the alert", took, "s", at_most=90)
    result.add("Recoveries", len(smtp.messages) - len(alerts), at_most=1)
    return result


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
