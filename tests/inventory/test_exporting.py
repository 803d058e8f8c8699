import csv

import pytest
from django.core.exceptions import ValidationError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from monitoring.intervals import INTERVALS
from portchecks.inventory import writes
from portchecks.inventory.exporting import export_csv
from portchecks.inventory.models import Check, Server
from portchecks.inventory.validation import CHECK_OPTIONS

texts = st.text("=+-@'\",;|#` aÃ©", max_size=6) | st.text(max_size=12)
servers = st.fixed_dictionaries(
    {
        "name": texts,
        "host": st.sampled_from(["db_1.test", "münchen.test", "::1", "127.0.0.1"]),
        "family": st.sampled_from(["both", "ipv4", "ipv6"]),
    }
)
options = st.fixed_dictionaries(
    {
        "label": texts,
        "expected": st.sampled_from(["open", "closed"]),
        "interval": st.sampled_from(INTERVALS),
        "timeout": st.floats(0.1, 10),
        "confirmations": st.integers(1, 5),
        "paused": st.booleans(),
    }
)


def stored(team):
    fields = ("server__name", "server__host", "server__family", "port", *CHECK_OPTIONS)
    return sorted(Check.objects.of(team).values_list(*fields))


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(servers, st.sets(st.integers(1, 65535), max_size=2), options), max_size=4)
)
def test_export_then_import_is_the_identity(team, other_team, load, inventory):
    Server.objects.all().delete()
    for server, ports, fields in inventory:
        try:
            writes.create_checks(writes.create_server(team, **server), ports, **fields)
        except ValidationError:
            continue
    file = "".join(export_csv(team))
    load(file, into=other_team)
    assert stored(other_team) == stored(team)
    assert load(file).is_empty


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("@home", "'@home"),
        ("-", "'-"),
        ("'+1", "''+1"),
        ("a;=1", "a;'=1"),
        ("'tis", "'tis"),
        ("¤¦§¨©±²Ã©", "¤¦§¨©±²Ã©"),
    ],
)
def test_cells_stay_text_in_a_spreadsheet(team, load, exported, text, cell):
    writes.create_checks(writes.create_server(team, host="a", name=text), [1], label=text)
    [row] = csv.reader(exported())
    assert row[0] == row[5] == cell
    assert load("".join(export_csv(team))).is_empty
