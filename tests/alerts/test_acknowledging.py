import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.db import connections
from django.utils import timezone

from portchecks.accounts import audit
from portchecks.accounts.models import ActorKind
from portchecks.alerts import tasks
from portchecks.alerts.incidents import acknowledging, comments
from portchecks.alerts.models import Comment, Delivery, Incident

ALL = Incident.objects.all()
HOUR = timedelta(hours=1)


def person(name):
    return audit.acting_as(audit.Actor(ActorKind.PERSON, name))


def history():
    return list(Comment.objects.order_by("at", "pk").values_list("author", "action", "text"))


def standing():
    return ALL.values_list("acknowledged_by", "note", "acknowledged_until").get()


@pytest.fixture
def incident(recorder, check):
    recorder.deviate(check)
    return ALL.get()


@pytest.fixture
def follow_ups(monkeypatch):
    queued = []
    monkeypatch.setattr(
        acknowledging.routing,
        "queue_follow_ups",
        lambda ids, event, to_people: queued.append((list(ids), event, to_people)),
    )
    return queued


def test_a_second_note_is_kept_and_a_repeat_is_not(team, incident, follow_ups):
    for name, note in [("ann", "On it"), ("ann", "On it"), ("bob", "Disk"), ("bob", "Disk")]:
        with person(name):
            outcome = acknowledging.acknowledge(team, ALL, note)
    assert history() == [("ann", "acknowledged", "On it"), ("bob", "commented", "Disk")]
    assert standing() == ("ann", "On it", None)
    assert outcome.message == (
        "ann had already acknowledged db port 5432, until it ends. Your note is kept as a comment."
    )
    assert len(follow_ups) == 1
    entries = team.audit_entries.filter(kind="incident").order_by("pk")
    assert list(map(str, entries)) == ["ann acknowledged 1 incident", "bob commented on 1 incident"]


def test_the_same_words_later_are_a_new_comment(team, incident, clock):
    comments.comment(team, ALL, "Still down")
    clock.shift(600)
    comments.comment(team, ALL, "Still down")
    assert len(history()) == 2


def test_a_note_on_what_has_ended(team, incident, recorder, check):
    recorder.recover(check)
    outcome = acknowledging.acknowledge(team, ALL, "Was it me?")
    assert "already ended for db port 5432" in outcome.message
    assert (standing(), history()[0][1:]) == (("", "", None), ("commented", "Was it me?"))


def test_a_long_note_stays_whole_in_its_comment(team, incident):
    acknowledging.acknowledge(team, ALL, "First\r\n" + "x" * 900)
    assert history()[0][2] == "First\n" + "x" * 900
    assert standing()[1] == "First " + "x" * 493 + "…"


@pytest.mark.parametrize("text", ["", " \n", "a\0b", "x\n" * 1001])
def test_a_comment_is_refused(team, incident, text):
    with pytest.raises(ValidationError):
        comments.comment(team, ALL, text)


@pytest.mark.parametrize("ahead", [-HOUR, timedelta(days=400)])
def test_an_end_is_refused(team, incident, ahead):
    with pytest.raises(ValidationError, match="within a year"):
        acknowledging.acknowledge(team, ALL, until=timezone.now() + ahead)


def test_it_names_the_channels_that_it_really_stops(team, incident):
    def add(name, **fields):
        return team.channels.create(kind="slack", name=name, **fields)

    add("reminds", remind_minutes=5)
    add("later", delay_minutes=30, remind_minutes=5)
    add("plain")
    add("off", remind_minutes=5, enabled=False)
    add("other tag", delay_minutes=5, tags=["other"])
    add("exposures", delay_minutes=5, scope="exposures")
    for told in (
        add("told", delay_minutes=1),
        add("told, reminds", delay_minutes=1, remind_minutes=5),
    ):
        team.deliveries.create(incident=incident, channel=told, event="opened", state="sent")
    assert acknowledging.acknowledge(team, ALL).message == (
        "Acknowledged db port 5432, until it ends. Reminders stop on reminds and told, reminds. "
        "The delayed alert to later is held back."
    )


@pytest.mark.parametrize("action", ["unacknowledged", "expired"])
def test_its_end_wakes_the_channels_once(team, incident, clock, follow_ups, action):
    acknowledging.acknowledge(team, ALL, "On it", timezone.now() + HOUR)
    clock.shift(3599)
    tasks.run_due()
    assert standing()[1] == "On it"
    team.channels.update(review_at=timezone.now() + HOUR)
    for _ in range(2):
        if action == "expired":
            clock.shift(1)
            acknowledging.expire_acknowledgements()
        else:
            acknowledging.take_back(team, ALL)
    assert standing() == ("", "", None)
    assert [row[1] for row in history()] == ["acknowledged", action]
    assert follow_ups[1:] == [([incident.pk], Delivery.Event.UNACKNOWLEDGED, False)]
    assert team.channels.get().review_at is None
    assert team.audit_entries.filter(action__endswith="the acknowledgement of").count() == 1


def test_the_lane_ends_it_unless_the_incident_has_ended(team, recorder, check, clock):
    for _ in range(2):
        recorder.recover(check)
        recorder.deviate(check)
        acknowledging.acknowledge(team, ALL, until=timezone.now() + HOUR)
    clock.shift(HOUR)
    tasks.run_due()
    assert [bool(each.acknowledged_at) for each in ALL.order_by("pk")] == [True, False]


def test_one_that_has_run_out_bars_no_other(team, incident, clock):
    acknowledging.acknowledge(team, ALL, until=timezone.now() + HOUR)
    clock.shift(HOUR)
    with person("bob"):
        assert acknowledging.acknowledge(team, ALL).changed == [incident]
    assert [row[:2] for row in history()[1:]] == [
        ("Portchecks", "expired"),
        ("bob", "acknowledged"),
    ]


def test_one_that_the_person_has_not_seen_stands(team, incident, clock):
    acknowledging.acknowledge(team, ALL, "On it")
    seen, end = timezone.now(), timezone.now() + HOUR
    clock.shift(60)
    with person("bob"):
        acknowledging.renew(team, ALL, until=end, seen=seen)
    assert not acknowledging.renew(team, ALL, until=end + HOUR, seen=seen).changed
    assert not acknowledging.take_back(team, ALL, seen=seen).changed
    assert standing() == ("bob", "On it", end)


def test_taking_back_keeps_an_acknowledgement_that_had_no_comment(team, incident):
    ALL.update(acknowledged_at=timezone.now(), acknowledged_by="ann", note="Old")
    with person("bob"):
        acknowledging.take_back(team, ALL, "Ann is away")
    assert history() == [("ann", "acknowledged", "Old"), ("bob", "unacknowledged", "Ann is away")]


@pytest.mark.postgres_only
@pytest.mark.django_db(transaction=True)
def test_of_two_at_once_one_is_first_and_both_are_heard(team, incident):
    together = threading.Barrier(4)

    def attempt(name):
        together.wait()
        try:
            with person(name):
                return len(acknowledging.acknowledge(team, ALL, f"By {name}").changed)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(attempt, ["ann", "bob"] * 2)) == 1
    assert sorted(row[2] for row in history()) == ["By ann", "By bob"]
