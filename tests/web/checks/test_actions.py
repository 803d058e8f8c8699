import pytest
from django.test import Client

from portchecks.inventory import writes
from portchecks.inventory.models import Schedule
from portchecks.probing.models import Batch


@pytest.fixture(autouse=True)
def _second_port(server):
    writes.create_checks(server, [80])


def scheduled():
    return set(Schedule.objects.values_list("port_check__port", flat=True))


def test_pausing_and_resuming(member, server, check):
    member.post(f"/checks/{check.pk}/pause/")
    assert scheduled() == {80}
    member.post(f"/servers/{server.pk}/pause/")
    assert scheduled() == set()
    assert "Nothing to check" in member.post(f"/servers/{server.pk}/probe/", follow=True).text
    member.post(f"/checks/{check.pk}/resume/")
    assert scheduled() == {5432}
    member.post(f"/servers/{server.pk}/resume/")
    assert scheduled() == {80, 5432}


def test_check_now(member, server, check):
    assert "Checking 1 port now" in member.post(f"/checks/{check.pk}/probe/", follow=True).text
    assert Batch.objects.get().queue == "portchecks-minutely"
    assert "Checking 2 ports now" in member.post(f"/servers/{server.pk}/probe/", follow=True).text
    assert not Schedule.objects.filter(extra_due_ms=None).exists()


def test_another_site_cannot_trigger_one(owner, server):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    assert client.get(f"/servers/{server.pk}/pause/").status_code == 405
    assert "This form has expired" in client.post(f"/servers/{server.pk}/pause/").text
    assert scheduled() == {80}
