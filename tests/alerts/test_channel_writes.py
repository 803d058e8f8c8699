"""What saving a channel, and testing it, does to the rows around it."""

import json
import uuid
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from portchecks.accounts.models import Activity
from portchecks.alerts.channel_writes import save_channel, send_test
from portchecks.alerts.delivery import channel_health
from portchecks.alerts.models import Channel
from tests.alerts import services

OWNER = "owner@acme.test"


@pytest.fixture
def add(add_channel, receiver):
    return lambda kind, **fields: add_channel(
        kind, services.settings_for(kind, receiver.url), **fields
    )


@pytest.fixture
def incident(team):
    now = timezone.now()
    return team.incidents.create(kind="outage", port=1, first_seen_at=now, opened_at=now)


@pytest.fixture
def later(clock):
    return timezone.now() + timedelta(minutes=5)


@pytest.fixture
def add_row(team, incident, later):
    def add_row(channel, **fields):
        return channel.deliveries.create(
            team=team, incident=incident, recipient=channel.name, next_attempt_at=later, **fields
        )

    return add_row


@pytest.fixture
def members(team):
    return Channel.objects.get_or_create(team=team, kind="members", defaults={"name": "All"})[0]


def column(channel, name):
    return list(channel.deliveries.order_by("pk").values_list(name, flat=True))


def test_renaming_leaves_the_history_alone(add, add_row):
    channel = add("slack", name="Old")
    add_row(channel, state="sent")
    add_row(channel)
    save_channel(channel, name="New")
    assert column(channel, "recipient") == ["Old", "New"]


def test_a_stale_row_undoes_nothing_that_a_worker_wrote(add, later):
    channel = add("slack")
    written = {"enabled": False, "last_error": "Gone", "tell_owners_at": later}
    Channel.objects.update(review_at=later, **written)
    save_channel(channel, name="New")
    assert Channel.objects.filter(name="New", review_at=None, **written).exists()


def test_owners_do_not_hear_that_an_enabled_channel_is_disabled(add, heard):
    channel = add("slack")
    channel_health.disable(channel)
    save_channel(channel, enabled=True)
    channel_health.tell_owners()
    assert heard() == []


def test_a_deleted_channel_does_not_come_back(add):
    channel = add("slack")
    Channel.objects.all().delete()
    with pytest.raises(ValidationError, match="deleted"):
        save_channel(channel, name="New")


def test_a_new_delay_frees_what_the_old_one_held(add, add_row, later):
    channel = add("slack", delay_minutes=5)
    add_row(channel, hold="delay", held_until=later)
    save_channel(channel, delay_minutes=5, name="New")
    assert column(channel, "held_until") == [later]
    save_channel(channel, delay_minutes=1)
    assert column(channel, "held_until") == [None]


@pytest.mark.parametrize(
    ("change", "is_due"),
    [({"enabled": True}, True), ({"settings": {"chat": "7"}}, True), ({"name": "New"}, False)],
)
def test_a_repair_ends_the_backing_off(add, add_row, later, change, is_due):
    channel = add("telegram", enabled=False)
    add_row(channel, attempts=3)
    add_row(channel, attempts=3, lease=uuid.uuid4())
    add_row(channel)
    save_channel(channel, **change)
    assert column(channel, "next_attempt_at") == [timezone.now() if is_due else later, later, later]


@pytest.mark.parametrize(
    ("kind", "settings", "still_knows", "still_fails"),
    [
        ("telegram", {"chat": "-100", "topic": "", "token": ""}, True, True),
        ("telegram", {"token": "2:other"}, True, False),
        ("telegram", {"chat": "7"}, False, False),
        ("telegram", {"topic": "7"}, False, False),
        ("ntfy", {"token": None}, True, False),
        ("ntfy", {"topic": "other"}, False, False),
        ("webhook", {"secret": f"whsec_{'B' * 32}"}, True, False),
        ("webhook", {"url": "http://ann:new@{}/hook"}, True, False),
        ("webhook", {"url": "http://{}/other"}, False, False),
        ("pagerduty", {"key": "x" * 32}, False, False),
    ],
)
def test_only_a_new_audience_knows_nothing(
    add, receiver, incident, kind, settings, still_knows, still_fails
):
    channel = add(kind)
    channel.settings = services.settings_for(kind, receiver.url)  # Without the later settings.
    channel.save()
    channel.notices.create(incident=incident, told_at=timezone.now())
    channel.failures.create(error="HTTP 500")
    if "url" in settings:
        settings = {"url": settings["url"].format(f"127.0.0.1:{receiver.port}")}
    save_channel(channel, settings)
    assert (channel.notices.exists(), channel.failures.exists()) == (still_knows, still_fails)


def test_a_test_sets_and_clears_the_failure(add, receiver, clock):
    channel, began = add("slack"), timezone.now()
    for status in (500, 504):
        receiver.answer = lambda _, status=status: (status, "")
        outcome = send_test(channel, OWNER)
        clock.shift(60)
    assert outcome == (False, "HTTP 504 Gateway Timeout. It may have arrived.")
    row = channel.failures.values_list("member", "error", "since").get()
    assert row == ("", "HTTP 504 Gateway Timeout", began)
    receiver.answer = lambda _: (200, "ok")
    assert send_test(channel, OWNER) == (True, "HTTP 200 OK")
    assert not channel.failures.exists()


def test_open_dashboards_learn_of_a_test(add, receiver, django_capture_on_commit_callbacks):
    channel = add("slack")
    for status in (500, 200):
        receiver.answer = lambda _, status=status: (status, "")
        before = Activity.objects.get(team=channel.team).stamp
        with django_capture_on_commit_callbacks(execute=True):
            send_test(channel, OWNER)
        assert Activity.objects.get(team=channel.team).stamp != before


def test_a_test_clears_only_its_own_member(members, smtp):
    for member in (OWNER, "gone@acme.test"):
        members.failures.create(member=member, error="550")
    assert send_test(members, OWNER) == (
        True,
        f"The mail server accepted the mail to {OWNER}: 250 OK",
    )
    assert members.failures.get().member == "gone@acme.test"


def test_a_test_of_older_settings_marks_nothing(add, receiver):
    channel = add("slack")
    save_channel(Channel.objects.get(pk=channel.pk), {"url": f"{receiver.url}/new"})
    receiver.answer = lambda _: (500, "")
    assert not send_test(channel, OWNER)[0]
    assert not channel.failures.exists()


def test_a_test_says_that_the_channel_is_disabled(add):
    assert "disabled" in send_test(add("slack", enabled=False), OWNER)[1]


def test_a_test_follows_a_telegram_group(add, receiver, team):
    def answer(request):
        if json.loads(request.body)["chat_id"] == "-1007":
            return services.ACCEPTED["telegram"]
        return services.telegram_error(400, "Upgraded", parameters={"migrate_to_chat_id": -1007})

    receiver.answer, channel = answer, add("telegram")
    outcome = send_test(channel, OWNER)
    assert outcome == (True, "The group has become the supergroup -1007. HTTP 200 OK")
    assert Channel.objects.get(pk=channel.pk).settings["chat"] == "-1007"
    assert team.audit_entries.filter(actor="Portchecks", action="changed").count() == 1


def test_a_test_says_that_mail_went_to_a_file(members, settings, tmp_path):
    settings.EMAIL_BACKEND = "portchecks.alerts.mail.EmailBackend"
    settings.EMAIL_FILE_PATH = tmp_path
    _, answer = send_test(members, OWNER)
    [file] = tmp_path.iterdir()
    assert all(part in answer for part in ("EMAIL_URL", "nothing was sent", OWNER, file.name))


def test_a_test_says_how_asking_an_outside_address_went(add_channel, smtp):
    smtp.stop()
    channel = add_channel("mail", {"address": "noc@partner.test"})
    assert "asking failed" in Channel.objects.get(pk=channel.pk).last_error
    assert "Connection refused" in send_test(channel, OWNER)[1]
    smtp.start()
    outcomes = [send_test(channel, OWNER) for _ in range(4)]
    assert outcomes[0] == (
        False,
        "noc@partner.test has not agreed to get alerts, so it gets a request to confirm and no "
        "test. The mail server accepted the mail to noc@partner.test: 250 OK",
    )
    assert ("cannot be asked again" in outcomes[3][1], len(smtp.messages)) == (True, 3)
