import io
from datetime import timedelta

import pytest
import time_machine
from django.core.management import call_command

from portchecks.accounts.links import first_operator_link
from portchecks.accounts.models import Team, User

pytestmark = pytest.mark.django_db
FORM = {"email": "Operator@Example.test", "password": "four quiet ports", "team": "Acme"}


def test_the_link_makes_an_operator_and_a_team_once(client, settings):
    link = first_operator_link()
    assert link.startswith(settings.PORTCHECKS_BASE_URL)

    assert "No servers yet" in client.post(link, FORM, follow=True).text
    assert client.get("/admin/").status_code == 200
    assert Team.objects.get(slug="acme").members.get().email == "operator@example.test"

    assert first_operator_link() is None
    assert client.post(link, FORM | {"email": "second@example.test"}).status_code == 404
    assert User.objects.count() == 1


def test_an_altered_or_old_link_is_refused(client):
    link = first_operator_link()
    assert client.post(link[:-1] + "x/", FORM).status_code == 404
    with time_machine.travel(timedelta(hours=25)):
        assert client.post(link, FORM).status_code == 404
    assert not User.objects.exists()


def test_a_weak_password_does_not_spend_the_link(client):
    assert "too common" in client.post(first_operator_link(), FORM | {"password": "password"}).text
    assert first_operator_link()


@pytest.mark.parametrize(
    ("email", "name", "slug"),
    [
        ("owner@acme.test", "Acme", "acme"),
        ("new@example.test", "Acme", "acme-2"),
        ("new@example.test", "東京", "team"),
    ],
)
def test_after_create_team(client, team, email, name, slug):
    response = client.post(first_operator_link(), FORM | {"email": email, "team": name})
    assert response.url == f"/teams/{slug}/"


def test_the_link_can_be_printed_without_up(client, db):
    call_command("operator_link", stdout=(out := io.StringIO()))
    assert client.get(out.getvalue().strip()).status_code == 200
