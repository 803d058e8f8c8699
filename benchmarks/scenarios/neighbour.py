"""One team's outage must cost another team neither punctuality nor a prompt alert."""

import time

from benchmarks.checks import Checks
from benchmarks.fleet import Target
from benchmarks.product import installed, owner_of
from benchmarks.report import Result
from benchmarks.run import Run
from tests.support.smtp import SmtpServer


def neighbour(run: Run) -> Result:
    """One team's 20,000 checks go silent; another's 5,000 stay on time, and so does its alert."""
    noisy = run.checks("noisy", 20_000, own_ports=True)
    quiet = run.checks("quiet", 5000)
    # A fleet port stops on every server at once, so these ports are on one server only.
    canaries = run.checks(quiet.team, 1, own_ports=True)
    deadline = run.interval + 30
    with SmtpServer() as smtp, installed(run, EMAIL_URL=smtp.url) as product:
        product.start()
        product.add(noisy, quiet, canaries)
        product.settle()
        with run.measuring(product.parts) as meter:
            run.wait("quiet", run.interval + 2)
            run.fleet.switch(noisy.ports, "silent")
            silenced = time.time()
            # Just after a probe is the worst moment to stop: the next is a whole interval away.
            _, port = _await_probe(run, canaries)
            run.fleet.switch([port], "closed")
            stopped = time.time()
            arrived = run.wait(
                "waiting for the other team's alert",
                3 * deadline,
                lambda: _has_alert(smtp, quiet, port),
                every=0.25,
            )
            alert_seconds = round(time.time() - stopped, 1) if arrived else None
            # The silent checks are confirmed as deviating during the second interval.
            run.wait_until("the rest of the outage", silenced + 2 * run.interval)
        counted = product.records.batches(meter.start, meter.end)
        noisy_mails = sum(owner_of(noisy) in message["To"] for message in smtp.messages)

    result = Result()
    during = run.timeline(meter, quiet).between(silenced, meter.end)
    result.add_punctuality("The other team", during, p99_ms=100)
    result.add("From its port stopping to its mail", alert_seconds, "s", at_most=deadline)
    result.add("Mails to the silent team by then", noisy_mails)
    result.add("Missed by the product's count", counted["missed"])
    result.add_usage("Whole run", meter.summary(counted["probes"]))
    return result


def _await_probe(run: Run, checks: Checks) -> Target:
    since = time.time()
    targets = list(checks.targets())
    probed: list[Target] = []

    def any_probed() -> bool:
        sightings = run.fleet.sightings(targets, since)
        probed.extend(target for target, times in zip(targets, sightings, strict=True) if times)
        return bool(probed)

    if not run.wait("waiting for a probe of the other team", 2 * run.interval, any_probed, 0.25):
        raise RuntimeError("The other team's checks are not being probed.")
    return probed[0]


def _has_alert(smtp: SmtpServer, team: Checks, port: int) -> bool:
    return any(
        str(port) in message.get_body(("plain",)).get_content()
        for message in smtp.messages
        if owner_of(team) in message["To"]
    )
