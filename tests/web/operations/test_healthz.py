import pytest
from django.db import OperationalError, connection

pytestmark = pytest.mark.django_db


def test_answers_under_any_host_and_without_a_redirect(client, settings):
    settings.SECURE_SSL_REDIRECT = True
    assert client.get("/healthz", headers={"Host": "watchdog.test"}).status_code == 200
    assert client.get("/", headers={"Host": "watchdog.test"}).status_code == 400
    assert client.get("/").status_code == 301


def test_fails_without_the_database(client):
    def unreachable(*_):
        raise OperationalError("connection refused")

    with connection.execute_wrapper(unreachable):
        assert client.get("/healthz").status_code == 503
