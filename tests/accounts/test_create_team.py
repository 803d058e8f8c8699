from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from portchecks.accounts.models import Team, User

pytestmark = pytest.mark.django_db


def create_team(slug, owner):
    output = StringIO()
    call_command("create_team", slug, owner=owner, stdout=output)
    return output.getvalue().splitlines()[-1]


def test_the_link_sets_a_password_once(client):
    link = create_team("acme", " Owner@Example.test ")
    form = {"password1": "four quiet ports", "password2": "four quiet ports"}

    response = client.post(client.get(link).url, form, follow=True)

    assert response.request["PATH_INFO"] == "/teams/acme/"
    assert User.objects.get(email="owner@example.test").check_password("four quiet ports")
    client.logout()
    assert "no longer works" in client.get(link, follow=True).text


def test_an_existing_person_gains_a_team_and_keeps_their_password(owner, team):
    owner.set_password("four quiet ports")
    owner.save()
    create_team("second", owner.email.upper())
    assert owner.teams.count() == 2
    assert User.objects.get().check_password("four quiet ports")


@pytest.mark.parametrize(
    ("slug", "email", "cause"),
    [
        ("ACME", "new@example.test", "already exists"),
        ("two words", "new@example.test", "letters, numbers"),
        ("fine", "nobody", "not an email address"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(team, slug, email, cause):
    with pytest.raises(CommandError, match=cause):
        create_team(slug, email)
    assert (Team.objects.count(), User.objects.count()) == (1, 1)
