import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from config.settings import mail


@pytest.fixture
def load(monkeypatch):
    def load(**environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(mail.__file__)

    return load


@pytest.mark.parametrize(
    ("url", "port", "starttls", "implicit_tls"),
    [
        ("smtp://mail.test", 25, False, False),
        (" smtp://mail.test:2525/ ", 2525, False, False),
        ("smtp+tls://mail.test", 587, True, False),
        ("smtps://mail.test", 587, True, False),
        ("smtp+ssl://mail.test", 465, False, True),
        ("smtp://mail.test:587?email_use_tls=True", 587, True, False),
        ("smtp://mail.test?email_use_tls=False", 25, False, False),
    ],
)
def test_url_forms(load, url, port, starttls, implicit_tls):
    loaded = load(EMAIL_URL=url)
    names = ("HOST", "PORT", "USE_TLS", "USE_SSL", "FILE_PATH")
    found = [loaded[f"EMAIL_{name}"] for name in names]
    assert found == ["mail.test", port, starttls, implicit_tls, ""]


def test_credentials_are_percent_decoded(load):
    loaded = load(EMAIL_URL="smtp+tls://alerts%40acme.test:a%2Fb+c%23@mail.test")
    assert loaded["EMAIL_HOST_USER"] == "alerts@acme.test"
    assert loaded["EMAIL_HOST_PASSWORD"] == "a/b+c#"


@pytest.mark.parametrize(
    "url",
    [
        "mail.test:25",
        "smtp://",
        "dummymail://",
        "smtp://mail.test:99999",
        "smtp://user:hunter2/x@mail.test",
        "smtp://user:12#hunter2@mail.test",
        "smtp://user@mail.test",
        "smtp://mail.test?tls=1",
        "smtps://user:hunter2@mail.test:465",
        "smtp+ssl://mail.test?email_use_tls=1",
    ],
)
def test_a_bad_url_is_named_without_its_password(load, url):
    with pytest.raises(ImproperlyConfigured, match="EMAIL_URL") as refusal:
        load(EMAIL_URL=url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("sender", ["Portchecks", "a@acme.test, b@acme.test"])
def test_a_bad_sender_is_named(load, sender):
    with pytest.raises(ImproperlyConfigured, match="PORTCHECKS_FROM_EMAIL"):
        load(PORTCHECKS_FROM_EMAIL=sender)


def test_without_a_url_mail_goes_to_the_data_folder(load, settings):
    loaded = load(EMAIL_URL="")
    assert loaded["EMAIL_BACKEND"] == "portchecks.alerts.mail.EmailBackend"
    assert loaded["EMAIL_FILE_PATH"] == str(settings.PORTCHECKS_DATA_DIR / "mail")
