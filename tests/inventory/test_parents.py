import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ValidationError
from django.db import connections

from portchecks.inventory import parenting, writes
from portchecks.inventory.models import CheckState, Schedule, Server
from portchecks.inventory.parents import MAX_DEPTH


@pytest.fixture
def add(team):
    return lambda name, parent=None: writes.create_server(
        team, host="a.acme.test", name=name, parent=parent
    )


def chain(add, prefix, length):
    servers = [add(f"{prefix}0")]
    for number in range(1, length):
        servers.append(add(f"{prefix}{number}", servers[-1]))
    return servers


def test_a_change_is_audited_and_leaves_the_checks_alone(team, add):
    gate, db = add("gate"), add("db")
    writes.create_checks(db, [5432])
    CheckState.objects.update(confirmed="deviating")
    before = list(CheckState.objects.values()), list(Schedule.objects.values())
    writes.update_server(db, parent=gate)
    entry = team.audit_entries.latest("pk")
    assert (entry.before, entry.after) == ({"parent": ""}, {"parent": "gate"})
    assert (list(CheckState.objects.values()), list(Schedule.objects.values())) == before

    writes.update_server(db, parent=gate)
    assert team.audit_entries.latest("pk") == entry
    writes.update_server(db, name="database")
    assert parenting.names_of_parents(team.pk) == {"database": "gate"}


@pytest.mark.parametrize(
    ("length", "sentence"),
    [(1, "s0 cannot be its own parent"), (3, "s0 → s2 → s1 → s0"), (MAX_DEPTH + 1, "itself")],
)
def test_a_cycle_is_refused(add, length, sentence):
    servers = chain(add, "s", length)
    with pytest.raises(ValidationError, match=sentence):
        writes.update_server(servers[0], name="s0", parent=servers[-1])
    assert Server.objects.get(name="s0").parent is None


def test_depth_counts_the_servers_below_too(add):
    upper, lower = chain(add, "upper", MAX_DEPTH), chain(add, "lower", 2)
    with pytest.raises(ValidationError, match="lower1 would be reached through more than 10"):
        writes.update_server(lower[0], parent=upper[-1])
    writes.update_server(lower[0], parent=upper[-2])
    with pytest.raises(ValidationError, match="more than 10"):
        add("last", lower[1])
    assert not Server.objects.filter(name="last").exists()


def test_a_foreign_or_deleted_parent_is_refused(add, other_team):
    writes.delete_server(gone := add("gone"))
    for parent in (gone, writes.create_server(other_team, host="other.test")):
        with pytest.raises(ValidationError, match="not one of the team's"):
            add("db", parent)


def test_children_outlive_their_parent(team, add):
    top, *_ = chain(add, "s", 3)
    writes.delete_server(top)
    assert parenting.names_of_parents(team.pk) == {"s2": "s1"}
    entry = team.audit_entries.get(action="changed")
    assert (entry.sample, entry.after) == (["s1"], {"parent": ""})


def test_a_thousand_children_take_a_few_queries(team, add, django_assert_max_num_queries):
    gate = add("gate")
    Server.objects.bulk_create(Server(team=team, name=n, host="a.test") for n in range(1000))
    with django_assert_max_num_queries(10):
        assert parenting.set_parent(team, team.servers.exclude(pk=gate.pk), gate) == 1000
    assert gate.children.count() == 1000


@pytest.mark.postgres_only
@pytest.mark.django_db(transaction=True)
def test_two_halves_of_a_cycle_at_once(add):
    a, b = add("a"), add("b")
    together = threading.Barrier(2)

    def attempt(server, parent):
        together.wait()
        try:
            writes.update_server(server, parent=parent)
        except ValidationError:
            return "refused"
        finally:
            connections.close_all()
        return "stored"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(attempt, (a, b), (b, a))) == ["refused", "stored"]
    assert Server.objects.exclude(parent=None).count() == 1
