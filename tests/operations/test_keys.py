import pytest
from allauth.mfa.models import Authenticator
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.core.management import CommandError, call_command

from config.settings.environment import kept_secret
from portchecks.accounts import vault
from portchecks.alerts.channel_writes import save_channel
from portchecks.alerts.models import Channel
from portchecks.operations.health import lane_health
from portchecks.operations.keys.reports import KeyReporter

HOOK = {"url": "http://hooks.test/1"}
PASSWORD = "five quiet ports"


def problems():
    return " ".join(problem for lane in lane_health() for problem in lane.problems)


@pytest.fixture
def channel(report, team, settings):
    settings.SECRET_KEY = "old"
    return save_channel(Channel(team=team, kind="slack"), HOOK)


@pytest.fixture
def second_factor(channel, owner):
    data = {"secret": vault.encrypt("JBSWY3DPEHPK3PXP")}
    return Authenticator.objects.create(user=owner, type="totp", data=data)


def test_another_key_is_unhealthy_until_the_old_one_is_back(second_factor, settings):
    assert problems() == ""
    settings.SECRET_KEY = "new"
    assert "Wrong key: 1 channel and 1 second factor cannot be decrypted" in problems()
    settings.PORTCHECKS_ENCRYPTION_KEYS = ["old"]
    assert problems() == ""


def test_the_documented_rotation_is_healthy_at_each_step(second_factor, settings):
    settings.PORTCHECKS_ENCRYPTION_KEYS = ["own"]
    assert problems() == ""
    call_command("rotate_secrets")
    settings.SECRET_KEY = "new"
    assert problems() == ""


def test_one_host_with_the_wrong_key_is_named(channel, settings, report):
    settings.SECRET_KEY = "new"
    KeyReporter("the far worker", 7).report_if_due()
    settings.SECRET_KEY = "old"
    assert "cannot be decrypted by the far worker (pid 7" in problems()
    report(30)
    assert problems() == ""


@pytest.mark.parametrize("together", [True, False])
def test_hosts_must_sign_alike_but_the_key_may_change(report, settings, together):
    KeyReporter("the web server", 1).report_if_due()
    report(0 if together else 1)
    settings.SECRET_KEY = "new"
    KeyReporter("beat", 2).report_if_due()
    assert ("Keys differ" in problems()) == together


def test_a_key_that_is_gone_for_good_can_be_given_up(second_factor, channel, settings, capsys):
    settings.SECRET_KEY = "new"
    kept = save_channel(Channel(team=channel.team, kind="slack"), HOOK)
    with pytest.raises(CommandError, match="--give-up-unreadable"):
        call_command("rotate_secrets")
    call_command("rotate_secrets", "--give-up-unreadable")
    assert "owner@acme.test" in capsys.readouterr().out
    assert (problems(), Authenticator.objects.count()) == ("", 0)
    assert Channel.objects.get(enabled=True) == kept
    assert Channel.objects.get(tell_owners_at__isnull=False) == channel

    # Its team cannot make the installation unhealthy again.
    with pytest.raises(ValidationError):
        save_channel(channel, enabled=True)
    save_channel(channel, HOOK, enabled=True)
    assert problems() == ""


def test_nothing_is_given_up_while_a_process_holds_the_key(channel, settings):
    KeyReporter("beat", 1).report_if_due()
    settings.SECRET_KEY = "a shell without the settings"
    with pytest.raises(CommandError, match="not lost"):
        call_command("rotate_secrets", "--give-up-unreadable")
    assert Channel.objects.get().enabled


def test_a_second_factor_without_its_key_lets_nobody_in(second_factor, owner, client, settings):
    owner.set_password(PASSWORD)
    owner.save()
    settings.SECRET_KEY = "new"
    client.post("/accounts/login/", {"login": owner.email, "password": PASSWORD})
    response = client.post("/accounts/2fa/authenticate/", {"code": "123456"})
    assert response.status_code == 503
    assert "A stored secret cannot be read" in response.text
    assert client.get("/teams/acme/").status_code == 302


def test_an_empty_key_file_stops_the_start(tmp_path):
    (tmp_path / "secret_key").touch()
    with pytest.raises(ImproperlyConfigured, match="secret_key is empty"):
        kept_secret(tmp_path / "secret_key")
