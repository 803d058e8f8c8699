import json

import jsonschema
import pytest
import yaml

from portchecks.inventory import storage, writes
from portchecks.inventory.exporting import EXPORTERS
from portchecks.inventory.importing import ImportRefused, report
from portchecks.inventory.models import CheckState
from portchecks.inventory.parenting import names_of_parents
from tests.support.stack import ROOT

SCHEMA = ROOT / "portchecks/web/static/portchecks/checks.schema.json"


def table(*rows):
    """Each row is `server` or `server:parent`."""
    cells = (row.partition(":") for row in rows)
    return "server,host,port,parent\n" + "".join(f"{a},a.test,80,{b}\n" for a, _, b in cells)


def test_a_parent_may_come_later_and_leaves_checks_alone(team, load):
    load(table("db"))
    CheckState.objects.update(confirmed="deviating")
    file = table("db:gate", "gate")
    lines = list(report.describe(load(file, dry_run=True), most=None))
    assert "~ db: parent from '' to 'gate'" in lines
    assert lines[-1].endswith("Parents: 1 changed.")
    assert names_of_parents(team.pk) == {}
    load(file)
    assert names_of_parents(team.pk) == {"db": "gate"}
    assert team.audit_entries.latest("pk").sample == ["db (to gate)"]
    assert CheckState.objects.get(port_check__server__name="db").confirmed == "deviating"
    assert load(file).is_empty


@pytest.mark.parametrize(
    ("file", "parents"),
    [
        ("server,host,port\ndb,b.test,80", {"db": "gate"}),
        (table("db"), {}),
        ("servers: [{name: db, host: a.test}]", {}),
        (table("web:gate"), {"db": "gate", "web": "gate"}),
        (table("gate:db", "db"), {"gate": "db"}),
    ],
)
def test_what_a_file_leaves_and_replaces(team, load, file, parents):
    load(table("db:gate", "gate"))
    load(file)
    assert names_of_parents(team.pk) == parents


@pytest.mark.parametrize(
    ("file", "prune", "problem"),
    [
        (table("web", "new:theirs"), False, "Line 3: The parent theirs is neither"),
        (table("db:gate"), True, "Line 2: The parent gate is not in the file, so pruning"),
        (table("gate:db"), False, "Line 2: gate would be reached through itself"),
        (table("new:new"), False, "its own parent"),
        (table("s0", *(f"s{n + 1}:s{n}" for n in range(11))), False, "Line 13: s11 would be"),
        (table(*(f"s{n}:s{(n + 1) % 50}" for n in range(50))), False, "more than 10"),
        (table("web:gate", "web:db"), False, "different parent on line 2"),
        (table("web:a\tb"), False, "control characters"),
        (table("db:gate") + "web,a.test,,", False, "Line 3: The port is missing"),
        ("servers: [{name: db, host: a.test, parent: bare}]", True, "pruning would delete"),
    ],
)
def test_refusals(team, other_team, load, file, prune, problem):
    writes.create_server(other_team, host="a.test", name="theirs")
    writes.create_server(team, host="a.test", name="bare")
    load(table("db:gate", "gate"))
    with pytest.raises(ImportRefused, match=problem):
        load(file, prune=prune)
    assert (names_of_parents(team.pk), team.servers.count()) == ({"db": "gate"}, 3)


def test_pruning_a_parent_is_reported_for_its_children(team, load):
    load(table("db:gate", "old:gate", "gate"))
    plan = load("server,host,port\ndb,a.test,80", prune=True)
    assert (list(plan.parent_changes), names_of_parents(team.pk)) == ([("db", "gate", "")], {})


def test_half_a_cycle_made_while_the_file_was_read(team, load, monkeypatch):
    load(table("a", "b"))
    (a, b), lock = team.servers.order_by("name"), storage.team_lock

    def lock_after_someone_else(team_id):
        monkeypatch.undo()
        writes.update_server(b, parent=a)
        return lock(team_id)

    monkeypatch.setattr(storage, "team_lock", lock_after_someone_else)
    with pytest.raises(ImportRefused, match="through itself"):
        load(table("a:b"))
    assert names_of_parents(team.pk) == {"b": "a"}


@pytest.mark.parametrize("form", EXPORTERS)
def test_an_export_brings_its_parents_even_without_checks(team, other_team, load, form):
    parent = None
    for name in ("=uplink", "123", "db"):
        parent = writes.create_server(team, host="a.test", name=name, parent=parent)
    writes.create_checks(parent, [80])
    file = "".join(EXPORTERS[form](team))
    load(file, into=other_team)
    assert names_of_parents(other_team.pk) == {"db": "123", "123": "=uplink"}
    assert "".join(EXPORTERS[form](other_team)) == file
    assert load(file, prune=True).is_empty
    if form == "yaml":
        jsonschema.validate(yaml.safe_load(file), json.loads(SCHEMA.read_text()))
