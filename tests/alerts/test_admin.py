import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from portchecks.accounts.models import Membership, Team, User
from portchecks.alerts.models import Delivery, Incident
from portchecks.inventory.writes import create_checks

both_models = pytest.mark.parametrize("model", [Incident, Delivery])


@pytest.fixture(autouse=True)
def _an_operator_and_an_incident(client, recorder, check):
    client.force_login(User.objects.create_superuser("operator@example.test"))
    recorder.deviate(check)


def page(model, action, *args):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{action}", args=args)


def test_an_incident_shows_its_deliveries(client):
    Delivery.objects.update(attempts=7, error="450 <b>Greylisted</b>")
    html = client.get(page(Incident, "change", Incident.objects.get().pk)).text
    assert "owner@acme.test" in html
    assert "450 &lt;b&gt;Greylisted" in html


@both_models
def test_history_is_read_only(client, model):
    pk = model.objects.get().pk
    assert client.get(page(model, "change", pk)).status_code == 200
    for url in (page(model, "add"), page(model, "change", pk), page(model, "delete", pk)):
        assert client.post(url, {"post": "yes"}).status_code == 403
    bulk = {"action": "delete_selected", "_selected_action": pk, "post": "yes"}
    client.post(page(model, "changelist"), bulk)
    assert model.objects.count() == 1


@pytest.mark.parametrize(
    ("model", "query", "found"),
    [
        (Incident, {"q": "db.acme"}, 1),
        (Incident, {"q": "5432"}, 1),
        (Incident, {"q": "elsewhere"}, 0),
        (Incident, {"kind__exact": "exposure"}, 0),
        (Incident, {"opened_at__year": "2001"}, 0),
        (Delivery, {"q": "owner@acme"}, 1),
        (Delivery, {"state__exact": "failed"}, 0),
    ],
)
def test_search_and_filters(client, model, query, found):
    assert client.get(page(model, "changelist"), query).context["cl"].result_count == found


def test_queries_do_not_grow_with_the_rows(client, recorder, team, server, check):
    def count():
        with CaptureQueriesContext(connection) as queries:
            client.get(page(Incident, "changelist"))
            client.get(page(Delivery, "changelist"))
            client.get(page(Incident, "change", check.incidents.latest("pk").pk))
        return len(queries)

    count()  # Fills Django's cache of content types.
    few = count()
    for number in range(4):
        Membership.objects.create(team=team, user=User.objects.create_user(f"{number}@acme.test"))
    recorder.lose_name(check, *create_checks(server, range(1, 6)))
    assert count() == few


def test_a_team_can_be_deleted_with_its_history(client, team):
    client.post(page(Team, "delete", team.pk), {"post": "yes"})
    assert not Team.objects.exists()
    assert not Incident.objects.exists()


def test_the_export_is_safe_in_a_spreadsheet(client, recorder, check):
    recorder.deviate(check)
    Incident.objects.update(server_name="=1+1")
    client.force_login(User.objects.create_superuser("root@acme.test"))
    form = {"action": "export_csv", "_selected_action": Delivery.objects.get().pk}
    header, row = client.post("/admin/alerts/delivery/", form).text.splitlines()
    assert "recipient,state,attempts,error" in header
    assert ",'=1+1,5432,opened,members,owner@acme.test," in row
