"""From agents' requests to statuses and incidents."""

import pytest

from monitoring.clock import now_ms
from monitoring.lanes import MINUTELY
from monitoring.observations import Observation, Observed, Reason
from monitoring.verdict import judge
from monitoring.votes import Vote, decide
from portchecks.alerts.models import Incident
from portchecks.history import availability
from portchecks.history.availability import By
from portchecks.inventory import locations, writes
from portchecks.inventory.models import Check, Schedule
from portchecks.operations.health.probe_work import read_probe_work
from portchecks.probing import dispatch
from portchecks.probing.models import Assignment, Ballot, Batch
from portchecks.probing.punctuality import team_punctuality
from portchecks.probing.remote.voting import views_of
from tests.support.probes import NO_SOCKETS, NO_SUCH_NAME, OPEN, REFUSED, SILENT
from tests.support.scripted_agent import ScriptedAgent

BLOCKED = Observation("127.0.0.1", Observed.UNKNOWN, Reason.BLOCKED)
SEEN = {"o": OPEN, "c": REFUSED, "f": SILENT, "?": NO_SUCH_NAME, "!": NO_SOCKETS, "b": BLOCKED}


def status(check):
    return Check.objects.with_status().get(pk=check.pk).status


def views(check):
    return [(each.member, each.word) for each in views_of(Check.objects.get(pk=check.pk))]


@pytest.mark.parametrize(
    ("expected", "seen", "verdict"),
    [
        *(("open", seen, "ok") for seen in ("o", "ooc", "oc", "o?", "o!!", "obb", "oocc")),
        *(("open", seen, "deviating") for seen in ("c", "ocf", "c!!", "cbb", "cc?")),
        *(("open", seen, "uncheckable") for seen in ("?", "o??", "oc?", "bb", "b!")),
        ("open", "!!", "prober_fault"),
        *(("closed", seen, "deviating") for seen in ("o", "occ", "o??", "o!")),
        *(("closed", seen, "ok") for seen in ("cf", "c!", "c?")),
        ("closed", "c??", "uncheckable"),
    ],
)
def test_the_rule(expected, seen, verdict):
    votes = [Vote(f"member-{at}", 0, [SEEN[letter]]) for at, letter in enumerate(seen)]
    assert judge(expected, decide(expected, votes).observations)[0] == verdict


def test_one_port_is_open_from_inside_and_closed_from_outside(agents, add_check, closed_port, live):
    [inside] = agents("desk")
    checks = [
        add_check(closed_port.port, location="office", interval=10),
        add_check(closed_port.port, expected="closed", interval=10),
    ]
    live(30, {inside: OPEN})
    assert list(map(status, checks)) == ["ok", "ok"]
    assert set(Batch.objects.values_list("size", flat=True)) == {1}
    live(40, {inside: REFUSED})
    assert list(map(status, checks)) == ["deviating", "ok"]
    incident = Incident.objects.get()
    assert (incident.location, incident.port_check) == ("office", checks[0])
    assert incident.detail == "The connection was refused. It is closed for desk."


def test_a_lone_dissenter_shows_and_pages_nobody(agents, add_check, live):
    a, b, c = agents("a", "b", "c")
    check = add_check(1, location="office", interval=10)
    live(60, {c: SILENT, a: OPEN, b: OPEN})
    assert (status(check), Incident.objects.count()) == ("ok", 0)
    assert views(check) == [("a", "open"), ("b", "open"), ("c", "filtered")]
    live(40, {c: SILENT, a: OPEN, b: REFUSED})
    assert Incident.objects.get().detail.endswith("It is open for a; closed for b; filtered for c.")


def test_one_member_is_enough_for_an_exposure(agents, add_check, live):
    a, b, c = agents("a", "b", "c")
    add_check(1, location="office", interval=10, expected="closed")
    live(40, {a: REFUSED, b: OPEN, c: REFUSED})
    assert Incident.objects.get().kind == "exposure"


def test_a_silent_member_does_not_vote_and_costs_no_gap(agents, add_check, live, team):
    a, b = agents("a", "b")
    check = add_check(1, location="office", interval=10)
    live(30, {a: OPEN, b: OPEN})
    for _ in range(12):
        live(5, {a: OPEN})
        assert status(check) == "ok"
    live(40, {a: REFUSED})
    assert (status(check), views(check)) == ("deviating", [("a", "closed")])
    [past] = availability.read(team.pk, (0, now_ms())).by(By.CHECK)
    assert past.figures.missed == team_punctuality(team, 1).missed == 0


def test_a_member_that_calls_and_never_answers_holds_up_no_verdict(agents, add_check, live):
    a, mute = agents("a", "mute")
    check, statuses = add_check(1, location="office"), []
    for _ in range(40):
        mute.call()
        live(5, {a: OPEN})
        statuses.append(status(check))
    assert (set(statuses), statuses[-1]) == ({"pending", "ok"}, "ok")


def test_a_quick_member_does_not_decide_before_the_slow_ones(agents, add_check, tick, clock):
    quick, *slow = agents("a", "b", "c")
    check = add_check(1, location="office", interval=10, confirmations=1)
    while sum(len(each.probes) for each in quick.held.values()) < 2:
        tick()
        for agent in (quick, *slow):
            agent.call()
        clock.shift(5)
    clock.shift(3)
    quick.call(reports=quick.reports(OPEN))
    assert status(check) == "pending"
    for agent in slow:
        agent.call(reports=agent.reports(SILENT))
    assert [each.verdict for each in check.changes.all()] == ["deviating"]


@pytest.mark.parametrize("interval", [60, 3600])
def test_a_dead_location_is_stale_and_catches_up(agents, add_check, live, clock, team, interval):
    [agent] = agents("a")
    check = add_check(1, location="office", interval=interval)
    live(65, {agent: OPEN})
    clock.shift(interval)
    live(180, {})
    assert (status(check), Incident.objects.count(), Assignment.objects.count()) == ("stale", 0, 0)
    assert Schedule.objects.get().next_slot_ms > now_ms()  # So the lane is not behind.
    agent.call()
    live(10, {agent: OPEN})
    assert status(check) == "ok"
    [past] = availability.read(team.pk, (0, now_ms())).by(By.CHECK)
    assert past.figures.missed >= 170_000


def test_the_workers_are_one_member_of_default(add_check, listener, live, clock):
    a, b = (ScriptedAgent(None, name, "default") for name in "ab")
    check = add_check(listener.port, interval=10)
    live(30, {a: OPEN, b: REFUSED})
    assert (status(check), views(check)[-1]) == ("ok", ("the workers", "open"))
    live(40, {a: REFUSED, b: REFUSED})
    assert status(check) == "deviating"
    live(150, {})
    assert (status(check), views(check)) == ("ok", [])


def test_each_lane_has_its_own_assignments(agents, add_check, live):
    [agent] = agents("a")
    for port, interval in ((1, 60), (2, 3600)):
        add_check(port, location="office", interval=interval)
    seen = set()
    for _ in range(13):
        live(5, {})
        for each in agent.call()["assignments"]:
            seen |= {(each["lane"], probe[4]) for probe in each["probes"]}
    assert seen == {("portchecks-minutely", 1), ("portchecks", 2)}


def test_the_workers_never_probe_a_check_that_has_left_them(agents, add_check, listener, live):
    agents("a")
    check = add_check(listener.port, interval=3600)
    dispatch.dispatch_for(check)
    writes.update_check(check, location="office")
    assert dispatch.check_now(Check.objects.all()) == 1
    live(15, {})
    assert status(check) == "pending"


def test_a_new_location_starts_a_new_past(agents, add_check, listener, live, team):
    [agent] = agents("a")
    check = add_check(listener.port, interval=10)
    live(30, {agent: REFUSED})
    writes.update_check(check, location="office")
    live(40, {agent: REFUSED})
    pasts = availability.read(team.pk, (0, now_ms())).by(By.CHECK)
    assert [(each.newest.location, each.figures.availability) for each in pasts] == [
        ("default", 100),
        ("office", 0),
    ]


def until_assigned(members, tick, clock):
    while not any(each.probes for each in members[0].held.values()):
        tick()
        for agent in members:
            agent.call()
        clock.shift(5)
    clock.shift(3)


def test_the_first_to_call_after_a_restart_does_not_decide_alone(
    agents, add_check, live, tick, clock
):
    a, b, c = agents("a", "b", "c")
    check = add_check(1, location="office", interval=10, confirmations=1)
    live(30, {a: OPEN, b: OPEN, c: REFUSED})
    for _ in range(4):  # Only the web server is away.
        tick()
        clock.shift(5)
    for agent, seen in ((c, REFUSED), (a, OPEN), (b, OPEN)):
        agent.call()
        agent.call(reports=agent.reports(seen))
        clock.shift(1)
    assert (status(check), Incident.objects.count()) == ("ok", 0)


def test_an_exposure_counts_although_its_round_has_closed(agents, add_check, live, tick, clock):
    a, b = members = agents("a", "b")
    check = add_check(1, location="office", interval=3600, expected="closed")
    until_assigned(members, tick, clock)
    a.call(reports=a.reports(REFUSED))
    for _ in range(4):
        clock.shift(5)
        tick()
        for agent in members:
            agent.call()
    assert status(check) == "ok"
    b.call(reports=b.reports(OPEN))
    live(30, {a: REFUSED, b: OPEN})
    assert status(check) == "deviating"


def test_a_revoked_agents_vote_is_void(agents, add_check, tick, clock):
    a, *others = members = agents("a", "b", "c")
    check = add_check(1, location="office", interval=3600, expected="closed", confirmations=1)
    until_assigned(members, tick, clock)
    a.call(reports=a.reports(OPEN))
    locations.revoke_agent(a.row)
    for agent in others:
        agent.call(reports=agent.reports(REFUSED))
    assert status(check) == "ok"


def test_an_abstention_is_no_disagreement(agents, add_check, live):
    a, b = agents("a", "b")
    add_check(1, location="office", interval=10)
    live(30, {a: OPEN, b: BLOCKED})
    assert not Ballot.objects.get().is_split


def test_the_lane_counts_its_own_probes_beside_an_agent(add_check, listener, live, clock):
    agent = ScriptedAgent(None, "a", "default")
    add_check(listener.port, interval=10)
    live(70, {agent: OPEN})
    clock.shift(4)
    work = read_probe_work(MINUTELY, now_ms())
    assert work.completions_per_second == pytest.approx(0.1, abs=0.03)
    assert work.lateness_p99_ms


def test_a_probe_between_slots_arrives_beside_an_agent(add_check, listener, live, clock):
    agent = ScriptedAgent(None, "a", "default")
    check = add_check(listener.port, interval=1800)
    # To its slot, so that the next is too far away to take the probe's place.
    clock.move_to(Schedule.objects.get().next_slot_ms / 1000)
    live(80, {agent: OPEN})
    dispatch.dispatch_for(check)
    live(15, {agent: OPEN})
    clock.shift(4)
    assert read_probe_work(MINUTELY, now_ms()).arrivals_per_second == round(1 / 60, 2)
