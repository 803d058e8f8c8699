"""Random histories, against a model that knows only what happened and what each recipient got."""

import random
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import timedelta

import pytest
from django.utils import timezone

from portchecks.alerts import tasks
from portchecks.alerts.channel_writes import save_channel
from portchecks.alerts.channels import KINDS
from portchecks.alerts.channels.failures import TryAgain
from portchecks.alerts.delivery import routing, sending
from portchecks.alerts.incidents import acknowledging, lifecycle
from portchecks.alerts.models import Channel, Delivery, Incident
from portchecks.inventory import maintenance, writes
from portchecks.inventory.models import Check, Server

KIND_OF = {"down": "outage", "unnamed": "uncheckable"}
ENDED_BY_A_PERSON = "ended by a person"
NO_ALERT = ("ok", ENDED_BY_A_PERSON)


@dataclass
class Audience:
    """One channel: how it behaves, and what has arrived there."""

    channel: Channel
    behaviour: str = "works"
    believes: dict = field(default_factory=lambda: defaultdict(lambda: "ok"))  # By check id.
    believed: dict = field(default_factory=dict)  # Before the lane's last round.
    may_repeat: set = field(default_factory=set)
    events: set = field(default_factory=set)
    open_ids: set = field(default_factory=set)
    has_had_a_delay: bool = False


class World:
    def __init__(self, seed, team, recorder, clock, window, add_channel):
        self.chance, self.team, self.recorder = random.Random(seed), team, recorder
        self.clock, self.plan_window = clock, window
        self.router, self.db = (
            writes.create_server(team, name=name, host=f"{name}.test") for name in ("router", "db")
        )
        Server.objects.filter(pk=self.db.pk).update(parent=self.router)
        self.checks = writes.create_checks(self.router, [22]) + writes.create_checks(
            self.db, [1, 2]
        )
        self.truth = {check.pk: "ok" for check in self.checks}
        self.windows, self.faults, self.judged_rows, self.sent = [], [], set(), 0
        routing.ensure_members_channels([team.pk])
        team.channels.update(enabled=False)
        self.audiences = {}
        for kind in ("slack", "webhook"):
            for delay in (0, 2):
                url = f"http://hooks.test/{kind}/{delay}"
                channel = add_channel(kind, {"url": url}, delay_minutes=delay)
                self.audiences[url] = Audience(channel, has_had_a_delay=bool(delay))

    # What happens

    def change_a_port(self):
        check = self.chance.choice(self.checks)
        if self.truth[check.pk] != "paused":
            now = self.chance.choice(
                ["down", "unnamed", "down"] if self.is_ok(check.pk) else ["ok"] * 4 + ["down"]
            )
            confirm = {"down": self.recorder.deviate, "unnamed": self.recorder.lose_name}
            confirm.get(now, self.recorder.recover)(check)
            self.truth[check.pk] = now

    def pause_or_resume(self):
        check = self.chance.choice(self.checks)
        pause = self.truth[check.pk] != "paused"
        writes.set_paused(Check.objects.filter(pk=check.pk), pause)
        self.truth[check.pk] = "paused" if pause else "ok"
        lifecycle.close_unwatched()
        for audience in self.audiences.values():
            if pause:
                audience.believes[check.pk] = ENDED_BY_A_PERSON

    def acknowledge(self):
        acknowledging.acknowledge(self.team, self.chance.choice(self.checks).incidents.all())

    def take_back(self):
        acknowledging.take_back(self.team, self.chance.choice(self.checks).incidents.all())

    def open_a_window(self):
        server = self.chance.choice([self.router, self.db, None])
        minutes, start = (
            self.chance.choice([1, 3, 8]),
            timezone.now().replace(second=0, microsecond=0),
        )
        window = self.plan_window(minutes, name=str(len(self.windows)), server=server)
        self.windows.append([window, start, start + timedelta(minutes=minutes)])

    def delete_a_window(self):
        for entry in self.windows:
            if entry[2] > timezone.now():
                maintenance.delete_window(entry[0])
                entry[2] = timezone.now()
                return

    def edit_a_channel(self):
        audience = self.chance.choice(list(self.audiences.values()))
        audience.channel.refresh_from_db()
        change = self.chance.choice(
            [
                {"enabled": not audience.channel.enabled},
                {"remind_minutes": self.chance.choice([0, 5])},
                {"delay_minutes": self.chance.choice([0, 2])},
                {"name": f"Name {self.chance.random()}"},
            ]
        )
        save_channel(audience.channel, **change)
        audience.has_had_a_delay |= bool(audience.channel.delay_minutes)

    def break_or_mend_a_channel(self):
        behaviours = ["works", "works", "works", "refuses", "loses replies", "times out"]
        self.chance.choice(list(self.audiences.values())).behaviour = self.chance.choice(behaviours)

    def stop_the_lane(self):
        self.clock.shift(self.chance.choice([20, 200]))

    def die_while_sending(self):
        self.clock.shift(8)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sending, "_record", lambda *_: None)
            self.is_dying = True
            self.work()
            self.is_dying = False

    def pass_time(self, seconds=None):
        end = timezone.now() + timedelta(seconds=seconds or self.chance.choice([3, 10, 45, 150]))
        while (now := timezone.now()) < end:
            due = Delivery.objects.filter(state="waiting").order_by("next_attempt_at").first()
            wait = (due.next_attempt_at - now).total_seconds() if due else 60
            self.clock.shift(min(max(wait, 5), 60, (end - now).total_seconds()))
            self.work()

    is_dying = False

    def work(self):
        for audience in self.audiences.values():
            audience.believed = dict(audience.believes)
        tasks.run_due()
        sending.drain(0)
        assert self.faults == []
        closed = Delivery.objects.filter(state__in=["skipped", "known"])
        for row in closed.exclude(pk__in=self.judged_rows).select_related("incident", "channel"):
            self.judged_rows.add(row.pk)
            assert self.is_the_real_reason(row), (row, row.error, self.story_of(row))

    # What must hold

    def is_ok(self, check_id):
        return self.truth[check_id] == "ok"

    def in_maintenance(self, server_id, moment):
        return any(
            window.server_id in (None, server_id) and start <= moment < end
            for window, start, end in self.windows
        )

    def parent_is_down(self, incident):
        is_behind = incident.server_id == self.db.pk and incident.kind == "outage"
        return is_behind and self.truth[self.checks[0].pk] == "down"

    def send(self, settings, message):
        """It runs on the sender's thread, so a failed assertion is kept for `work`."""
        audience = self.audiences[settings["url"]]
        checks = {item.incident.port_check_id for item in message.items}
        if audience.behaviour == "refuses":
            raise TryAgain("HTTP 503")
        is_unconfirmed = audience.behaviour != "works" or self.is_dying
        try:
            if audience.behaviour != "times out":
                self.receive(audience, message)
        except AssertionError as fault:
            self.faults.append(fault)
        audience.may_repeat = (
            audience.may_repeat | checks if is_unconfirmed else audience.may_repeat - checks
        )
        if audience.behaviour != "works":
            raise TryAgain("No answer", may_have_arrived=True)
        return "HTTP 200"

    def receive(self, audience, message):
        self.sent += 1
        assert audience.channel.enabled
        last = {}
        for event, incident, *_ in message.items:
            assert not self.in_maintenance(incident.server_id, timezone.now()), (event, incident)
            if audience.channel.kind == "webhook":
                self.receive_event(audience, event, incident)
            audience.events.add((event, incident.pk))
            if event not in ("acknowledged", "unacknowledged"):
                last[incident.port_check_id] = event, incident
        for check_id, (event, incident) in last.items():
            claim = self.claim_of(event, incident)
            self.check_truth(audience, check_id, claim, incident)
            is_repeat = claim == audience.believes[check_id] and event != "reminder"
            if is_repeat and audience.channel.kind == "slack":
                assert check_id in audience.may_repeat, f"{claim} twice"
            audience.believes[check_id] = claim

    def receive_event(self, audience, event, incident):
        if event in ("opened", "resolved") and incident.port_check_id not in audience.may_repeat:
            assert (event, incident.pk) not in audience.events, f"{event} twice"
        if event == "opened":
            audience.open_ids.add(incident.pk)
        elif event == "resolved":
            audience.open_ids.discard(incident.pk)

    def claim_of(self, event, incident):
        if event == "resolved":
            return "ok" if incident.resolution == "recovered" else ENDED_BY_A_PERSON
        return f"flapping {incident.kind}" if incident.flapped_at else incident.kind

    def check_truth(self, audience, check_id, claim, incident):
        truth = self.truth[check_id]
        if claim == "ok":
            assert truth in ("ok", "paused"), f"Recovered, while it is {truth}"
        elif claim in KIND_OF.values():
            assert claim == KIND_OF.get(truth)
            assert not self.parent_is_down(incident) or "flapping" in audience.believes[check_id]
            if claim != audience.believes[check_id] and check_id not in audience.may_repeat:
                waited = timezone.now() - incident.opened_at
                is_new = audience.believes[check_id] == "ok"
                assert not is_new or waited >= timedelta(minutes=audience.channel.delay_minutes)

    def is_the_real_reason(self, row):
        incident, now = row.incident, timezone.now()
        audience = next(each for each in self.audiences.values() if each.channel == row.channel)
        check_id, ended = incident.port_check_id, incident.resolved_at
        later = Incident.objects.filter(port_check=check_id, pk__gt=incident.pk)
        had_a_window = any(start <= (ended or now) for _, start, _ in self.windows)
        reasons = {
            "The channel is disabled": lambda: not row.channel.enabled,
            "It ended while sending failed": lambda: ended and row.attempts,
            "It ended during maintenance": lambda: ended and had_a_window,
            "It ended before the channel's delay": lambda: ended and audience.has_had_a_delay,
            "It ended before this": lambda: ended,
            "It did not outlast its parent's": lambda: ended and incident.server_id == self.db.pk,
            "It is as they were last told": lambda: audience.believes[check_id] != "ok",
            "It was acknowledged": lambda: incident.acknowledged_at,
            "It was flapping": lambda: incident.flapped_at and self.is_ok(check_id),
            "It went wrong again": lambda: later.filter(resolved_at=None).exists(),
            "A later incident": later.exists,
            "The alert never reached": lambda: ("opened", incident.pk) not in audience.events,
            "The alert had yet to leave": lambda: row.incident.deliveries.filter(
                channel=row.channel, event="opened", state__in=["waiting", "sent"]
            ).exists(),
            "They hold no alert": lambda: audience.believed.get(check_id, "ok") in NO_ALERT,
            "The server was in maintenance": lambda: self.in_maintenance(incident.server_id, now),
            "A parent server was down": lambda: self.parent_is_down(incident),
            "No reminder is due": lambda: not row.channel.remind_minutes or incident.flapped_at,
        }
        return next(holds() for start, holds in reasons.items() if row.error.startswith(start))

    def story_of(self, row):
        rows = row.channel.deliveries.filter(incident__port_check=row.incident.port_check)
        return "\n".join(
            map(str, rows.values_list("incident", "event", "state", "attempts", "error"))
        )

    def settle(self):
        for audience in self.audiences.values():
            audience.behaviour = "works"
            audience.channel.refresh_from_db()
            save_channel(audience.channel, enabled=True, remind_minutes=0)
        self.pass_time(15 * 60)

    def check_that_everyone_knows_the_present(self):
        ongoing = {each.port_check_id: each for each in Incident.objects.unresolved()}
        for audience in self.audiences.values():
            for check_id, truth in self.truth.items():
                believes, incident = audience.believes[check_id], ongoing.get(check_id)
                if truth in ("ok", "paused"):
                    assert believes in NO_ALERT, (audience.channel, truth)
                elif not (incident.acknowledged_at or self.parent_is_down(incident)):
                    assert believes in (incident.kind, ENDED_BY_A_PERSON), (audience.channel, truth)
                    assert audience.channel.notices.filter(incident=incident).exists()
            still_open = Incident.objects.filter(pk__in=audience.open_ids)
            assert all(each.port_check_id in ongoing for each in still_open), audience.channel


STEPS = {
    World.change_a_port: 12,
    World.pass_time: 12,
    World.open_a_window: 2,
    World.delete_a_window: 1,
    World.acknowledge: 2,
    World.take_back: 1,
    World.pause_or_resume: 1,
    World.edit_a_channel: 3,
    World.break_or_mend_a_channel: 3,
    World.stop_the_lane: 1,
    World.die_while_sending: 1,
}


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 22))]
)
def test_every_message_is_true_and_none_is_missing_or_repeated(
    seed, team, recorder, clock, window, add_channel, monkeypatch
):
    clock.move_to("2030-01-02T03:00:00Z")
    world = World(seed, team, recorder, clock, window, add_channel)
    monkeypatch.setattr(
        "portchecks.alerts.delivery.retries.wait_after", lambda *_: timedelta(seconds=20)
    )
    for kind in ("slack", "webhook"):
        monkeypatch.setitem(KINDS, kind, replace(KINDS[kind], send=world.send))
    for step in world.chance.choices(list(STEPS), list(STEPS.values()), k=70):
        step(world)
    world.settle()
    world.check_that_everyone_knows_the_present()
    assert world.sent
