import pytest

from portchecks.accounts.models import Team, User
from portchecks.inventory import writes

NO_MEMBERSHIPS = {"memberships-TOTAL_FORMS": 0, "memberships-INITIAL_FORMS": 0}


@pytest.fixture
def operator(client, db):
    client.force_login(User.objects.create_superuser("operator@example.test"))
    return client


def test_pages_open(operator, owner, team):
    for path in ("user/?q=acme", f"user/{owner.pk}/change/", f"user/{owner.pk}/password/"):
        assert owner.email in operator.get(f"/admin/accounts/{path}").text
    for path in ("team/?q=acme", f"team/{team.pk}/change/"):
        assert "Acme" in operator.get(f"/admin/accounts/{path}").text


def test_adds_a_person_once_in_any_case(operator):
    form = {"email": "New@Example.test", "usable_password": "false", **NO_MEMBERSHIPS}
    operator.post("/admin/accounts/user/add/", form)
    assert User.objects.filter(email="new@example.test").exists()
    assert operator.post("/admin/accounts/user/add/", form).context["errors"]


def test_a_new_operator_can_operate(operator, owner):
    form = {"email": owner.email, "is_active": "on", "is_staff": "on", **NO_MEMBERSHIPS}
    operator.post(f"/admin/accounts/user/{owner.pk}/change/", form)
    operator.force_login(owner)
    assert operator.get("/admin/accounts/team/").status_code == 200


def test_deletes_a_team_with_its_servers(operator, team):
    writes.create_checks(writes.create_server(team, host="127.0.0.1"), [80])
    operator.post(f"/admin/accounts/team/{team.pk}/delete/", {"post": "yes"})
    assert not Team.objects.exists()
