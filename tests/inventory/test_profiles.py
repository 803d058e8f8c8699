import pytest
from django.core.exceptions import ValidationError

from portchecks.inventory import profiles, tagging, writes
from portchecks.inventory.models import Check, Tag


@pytest.fixture
def servers(team):
    return [writes.create_server(team, host=f"web-{n}.acme.test") for n in (1, 2)]


@pytest.fixture
def profile(team, servers):
    profile = profiles.create_profile(team, name="Web", open_ports=[80, 443], closed_ports=[3306])
    profiles.apply_profile(team, team.servers.all(), profile)
    return profile


def ports(server):
    return dict(server.checks.values_list("port", "expected"))


def test_a_change_reaches_every_server_but_not_an_override(profile, servers):
    first, second = servers
    writes.update_check(second.checks.get(port=80), interval=300)
    kept = first.checks.get(port=443).pk
    changes = {"open_ports": [443, 8443], "closed_ports": [80]}

    preview = profiles.preview_update(profile, **changes)
    counts = map(len, (preview.added, preview.changed, preview.removed, preview.overrides))
    assert (list(counts), ports(first)[80]) == ([2, 1, 2, 1], "open")

    profiles.update_profile(profile, **changes)
    assert ports(first) == {80: "closed", 443: "open", 8443: "open"}
    assert ports(second) == {80: "open", 443: "open", 8443: "open"}
    assert first.checks.get(port=443).pk == kept
    assert Check.objects.filter(linked=True).count() == 5


def test_an_override_that_is_edited_back_follows_again(profile, servers):
    check = servers[0].checks.get(port=80)
    writes.update_check(check, expected="closed")
    writes.update_check(check, expected="open")
    profiles.update_profile(profile, interval=300)
    assert set(Check.objects.values_list("interval", flat=True)) == {300}


def test_own_checks_stay_and_deleted_ones_do_not_return(profile, servers):
    writes.create_checks(servers[0], [22])
    writes.delete_checks(servers[0].checks.filter(port=3306))
    profiles.update_profile(profile, open_ports=[443])
    assert ports(servers[0]).keys() == {22, 443}


def test_another_profile_replaces_the_first_and_none_keeps_the_checks(team, profile, servers):
    profiles.apply_profile(team, team.servers.all(), profiles.profile_named(team, "Mail server"))
    assert 80 not in ports(servers[0])
    before = ports(servers[0])
    profiles.apply_profile(team, team.servers.all(), None)
    assert (ports(servers[0]), Check.objects.filter(linked=True).count()) == (before, 0)


def test_the_operators_limits_hold_on_every_path(team, profile, servers, load):
    team.max_checks, team.shortest_interval = 7, 60
    team.save()
    with pytest.raises(ValidationError, match="quota is 7"):
        profiles.update_profile(profile, open_ports=[80, 443, 8443])
    for too_often in (
        lambda: profiles.update_profile(profile, interval=10),
        lambda: writes.set_interval(team, Check.objects.all(), 30),
        lambda: writes.create_checks(servers[0], [1], interval=30),
        lambda: load("host,port,interval\nnew.acme.test,1,10s"),
    ):
        with pytest.raises(Exception, match="shortest interval is 1m"):
            too_often()
    assert Check.objects.count() == 6


def test_tags_are_tidied_and_audited(team, servers):
    assert tagging.add_tags(team, team.servers.all(), [" Prod", "prod", "EU-west"]) == 2
    assert tagging.remove_tags(team, team.servers.filter(pk=servers[0].pk), ["PROD"]) == 1
    assert Tag.objects.filter(server=servers[0]).names() == ["eu-west"]
    assert str(team.audit_entries.latest("pk")) == "The command line untagged 1 server"
    with pytest.raises(ValidationError, match="not a tag"):
        tagging.set_tags(servers[0], ["<b>"])
