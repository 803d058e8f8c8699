import re

import pytest

from portchecks.accounts.models import User

PASSWORD = "four quiet ports"
NEW = {"password1": "five quiet ports", "password2": "five quiet ports"}


@pytest.fixture(autouse=True)
def _password(owner, team):
    owner.set_password(PASSWORD)
    owner.save()


@pytest.fixture
def smtp(settings, smtp_server):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = smtp_server.host, smtp_server.port
    return smtp_server


def sign_in(client, password=PASSWORD):
    form = {"login": " Owner@Acme.test", "password": password}
    return client.post("/accounts/login/", form, follow=True)


def test_sign_in_and_out(client):
    assert "No servers yet" in sign_in(client).text
    client.post("/accounts/logout/")
    assert client.get("/").url == "/accounts/login/?next=/"


def test_guessing_is_limited(client):
    for _ in range(5):
        assert "not correct" in sign_in(client, "guess").text
    assert "Too many failed" in sign_in(client).text


def test_the_admin_has_no_sign_in_of_its_own(client, owner):
    User.objects.update(is_staff=True)
    response = client.post("/admin/login/", {"username": owner.email, "password": PASSWORD})
    assert response.url.startswith("/accounts/login/")
    assert not client.session.keys()


def test_sign_up_is_closed(client):
    assert "no sign-up" in client.post("/accounts/signup/", {"email": "a@a.test", **NEW}).text
    assert User.objects.count() == 1


def test_changing_the_password(client):
    sign_in(client)
    response = client.post("/accounts/password/change/", {"oldpassword": PASSWORD, **NEW})
    assert response.status_code == 302
    assert User.objects.get().check_password(NEW["password1"])


def test_the_reset_link_is_built_from_the_base_url(client, owner, settings, smtp):
    settings.PORTCHECKS_BASE_URL = "https://ports.example.test"
    client.post("/accounts/password/reset/", {"email": owner.email})
    path = re.search(r"https://ports.example.test(\S+)", smtp.messages[0].get_content())[1]
    assert "No servers yet" in client.post(client.get(path).url, NEW, follow=True).text


def test_reset_looks_the_same_for_a_stranger_and_with_smtp_down(client, owner, smtp, caplog):
    def ask(email):
        return client.post("/accounts/password/reset/", {"email": email}, follow=True).text

    stranger = ask("nobody@example.test")
    assert smtp.messages == []
    smtp.stop()
    assert ask(owner.email) == stranger
    assert "Could not send account mail to owner@acme.test" in caplog.text
