"""What the sweep lane does by the clock: routines, rechecks of findings, and pruning."""

from collections import defaultdict
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from portchecks.accounts import audit
from portchecks.alerts.models import Incident
from portchecks.inventory.models import Server
from portchecks.sweeps import findings, requests
from portchecks.sweeps.models import Routine, Sweep

RECHECK_AFTER = timedelta(minutes=10)
_CHUNK = 50
_MOST_RECHECKED_PORTS = 500


def run_due() -> None:
    _start_routines()
    findings.close_adopted()
    _recheck_findings()
    now = timezone.now()
    old = Sweep.objects.filter(
        finished_at__lt=now - timedelta(days=settings.PORTCHECKS_KEEP_HISTORY_DAYS)
    )
    spent = Sweep.objects.filter(
        purpose=Sweep.Purpose.RECHECK,
        finished_at__range=(now - 6 * RECHECK_AFTER, now - 2 * RECHECK_AFTER),
    )
    if ids := list((old | spent).values_list("pk", flat=True)[:500]):
        Sweep.objects.filter(pk__in=ids).delete()


def _start_routines() -> None:
    now = timezone.now()
    due = Routine.objects.filter(next_at__lte=now)
    if not due.exists():
        return
    with transaction.atomic(), audit.acting_as(audit.PORTCHECKS):
        locked = due.select_for_update(skip_locked=True, of=("self",)).select_related(
            "server__team"
        )
        for routine in locked[:_CHUNK]:
            period, server = timedelta(days=routine.every_days), routine.server
            routine.next_at += period * ((now - routine.next_at) // period + 1)
            routine.save()
            if not server.sweeps.filter(finished_at=None, purpose=Sweep.Purpose.WATCH).exists():
                requests.create(server, routine.ports, Sweep.Purpose.WATCH)
                audit.record(
                    server.team, "swept", "server", server.name, after={"ports": routine.ports}
                )


def _recheck_findings() -> None:
    """So that a finding resolves soon after its port shuts, and not only at next week's sweep."""
    lately = Sweep.objects.filter(server=OuterRef("server")).exclude(
        finished_at__lt=timezone.now() - RECHECK_AFTER
    )
    unresolved = (
        Incident.objects.unresolved().filter(kind=Incident.Kind.UNLISTED).exclude(server=None)
    )
    ports = defaultdict(list)
    for server_id, port in unresolved.exclude(Exists(lately)).values_list("server", "port"):
        ports[server_id].append(port)
    for server in Server.objects.filter(pk__in=list(ports)[:_CHUNK]):
        listed = ", ".join(map(str, ports[server.pk][:_MOST_RECHECKED_PORTS]))
        # They are ports that an allowed sweep found, and a check may probe those too.
        requests.create(server, listed, Sweep.Purpose.RECHECK, needs_proof=False)
