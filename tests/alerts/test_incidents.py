from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from portchecks.accounts.models import Membership, User
from portchecks.alerts.incidents.lifecycle import close_unwatched, prune
from portchecks.alerts.models import Delivery, Incident
from portchecks.inventory import writes
from portchecks.inventory.models import Check


def queued():
    return list(Delivery.objects.order_by("pk").values_list("event", "recipient"))


def history():
    return list(Incident.objects.order_by("pk").values_list("kind", "resolution"))


def join(team, email, **fields):
    Membership.objects.create(team=team, user=User.objects.create_user(email, **fields))


def test_a_deviation_is_queued_once_for_each_active_member(recorder, check, team, other_team):
    join(team, "oncall@acme.test")
    join(team, "former@acme.test", is_active=False)
    recorder.deviate(check)
    recorder.deviate(check, check)
    assert history() == [("outage", "")]
    assert queued() == [("opened", "owner@acme.test"), ("opened", "oncall@acme.test")]


def test_a_recovery_is_queued_once_and_not_for_a_newcomer(recorder, check, team):
    recorder.deviate(check)
    join(team, "new@acme.test")
    recorder.recover(check)
    recorder.recover(check)
    assert history() == [("outage", "recovered")]
    assert queued() == [("opened", "owner@acme.test"), ("resolved", "owner@acme.test")]


def test_someone_who_left_gets_no_recovery(recorder, check, team):
    recorder.deviate(check)
    team.memberships.all().delete()
    recorder.recover(check)
    assert queued() == [("opened", "owner@acme.test")]


def test_another_kind_or_host_supersedes_without_a_recovery(recorder, check, server):
    recorder.deviate(check)
    recorder.lose_name(check)
    writes.update_server(server, host="other.acme.test")
    recorder.lose_name(check)
    assert history() == [
        ("outage", "superseded"),
        ("uncheckable", "superseded"),
        ("uncheckable", ""),
    ]
    assert [event for event, _ in queued()] == ["opened"] * 3


def test_a_first_ok_only_looks_for_open_incidents(recorder, server):
    checks = writes.create_checks(server, range(1, 201))
    with CaptureQueriesContext(connection) as queries:
        recorder.recover(*checks)
    assert len([query for query in queries if "SAVEPOINT" not in query["sql"]]) == 1


def test_the_queries_do_not_grow_with_the_changes(recorder, server, clock):
    def count(checks):
        with CaptureQueriesContext(connection) as queries:
            recorder.deviate(*checks)
            recorder.recover(*checks)
        return len(queries)

    first, second, *rest = writes.create_checks(server, range(1, 32))
    count([first])
    assert count([second]) == count(rest)


@pytest.mark.parametrize(
    ("stop_watching", "resolution"),
    [(lambda checks: writes.set_paused(checks, True), "paused"), (writes.delete_checks, "deleted")],
)
def test_an_unwatched_incident_closes_silently(recorder, server, stop_watching, resolution):
    gone, kept = writes.create_checks(server, [1, 2])
    recorder.deviate(gone, kept)
    stop_watching(Check.objects.filter(pk=gone.pk))
    assert close_unwatched() == 1
    assert history() == [("outage", resolution), ("outage", "")]
    assert [event for event, _ in queued()] == ["opened"] * 2


def test_pruning_is_bounded_and_keeps_what_still_matters(recorder, server, clock):
    *old, unsent, ongoing, recent = checks = writes.create_checks(server, range(1, 7))
    recorder.deviate(*checks)
    recorder.recover(*old, unsent)
    clock.shift(timedelta(days=2))
    recorder.recover(recent)
    Delivery.objects.exclude(incident__port_check=unsent).update(state="sent")

    before = timezone.now() - timedelta(days=1)
    assert [prune(before, limit=2) for _ in range(3)] == [2, 1, 0]
    kept = {unsent.port, ongoing.port, recent.port}
    assert set(Incident.objects.values_list("port", flat=True)) == kept
    assert Delivery.objects.count() == 5
