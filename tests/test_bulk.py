import pytest
from django.db import DataError, connection

from portchecks import bulk
from portchecks.inventory import writes
from portchecks.inventory.models import Check, CheckState
from portchecks.probing.models import Punctuality, ResolvedName


@pytest.fixture
def checks(team):
    return writes.create_checks(writes.create_server(team, host="127.0.0.1"), [1, 2])


def test_values_of_every_type_arrive_unchanged(checks):
    first, second = (check.pk for check in checks)
    columns = ("id", "label", "timeout", "paused")
    rows = [(first, """'; "é" \\ %s""", 0.1, True), (second, "", 10.0, False)]
    bulk.update(Check, columns, rows)
    assert list(Check.objects.order_by("pk").values_list(*columns)) == rows

    bulk.update(CheckState, ("port_check_id", "recent", "connect_us"), [(first, b"\0\xff", None)])
    states = CheckState.objects.order_by("pk")
    assert [(bytes(s.recent), s.connect_us) for s in states] == [(b"\0\xff", None), (b"", None)]


def test_an_update_does_not_bring_back_a_deleted_row(checks):
    writes.delete_checks(Check.objects.all())
    bulk.update(Check, ("id", "label"), [(checks[0].pk, "gone")])
    assert not Check.objects.exists()


def test_a_row_that_exists_is_overwritten_or_increased(team):
    for number in (2, 5):
        bulk.insert(
            ResolvedName,
            ("host", "family", "expires_ms"),
            [("db.test", "both", number)],
            or_update=["expires_ms"],
        )
        columns = ("team_id", "hour", "bucket_ms", "slots")
        bulk.insert(Punctuality, columns, [(team.pk, 1, 2, number)], or_add=["slots"])
    assert (ResolvedName.objects.get().expires_ms, Punctuality.objects.get().slots) == (5, 7)


def test_a_long_value_is_never_cut_short(checks):
    def store():
        bulk.update(Check, ("id", "label"), [(checks[0].pk, "x" * 101)])
        return Check.objects.get(pk=checks[0].pk).label

    if connection.vendor == "sqlite":
        assert len(store()) == 101
    else:
        with pytest.raises(DataError):
            store()
