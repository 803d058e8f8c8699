"""The comparisons themselves: additions pass, and a loss is named."""

import pytest

from tests.compatibility import losses, offers, shapes
from tests.compatibility.release import all_stored


def broken(before, now):
    return offers.broken(offers.parse(before), offers.parse(now))


def test_there_is_a_release_to_compare_with():
    assert "format-1-sqlite" in map(str, all_stored())


@pytest.mark.parametrize(
    ("before", "now", "is_kept"),
    [
        ("takes | (a, b=...)", "takes | (a, b=..., c=..., *, d=...)", True),
        ("takes | (a, *, b)", "takes | (a=..., b=...)", True),
        ("takes | (a, /)", "takes | (b, /)", True),
        ("takes | (a)", "takes | (a, b)", False),
        ("takes | (a)", "takes | (a, *, b)", False),
        ("takes | (a)", "takes | (b)", False),
        ("takes | (a)", "takes | (*, a)", False),
        ("takes | (a=...)", "takes | (a)", False),
        ("takes | (a, b=...)", "takes | (a, c=..., b=...)", False),
        ("takes | (*, a=...)", "takes | ()", False),
        ("takes | (*more)", "takes | (a=..., *more)", False),
        ("takes | (**more)", "takes | ()", False),
        ("has | a b", "has | c b a", True),
        ("has | a b", "has | a", False),
        ("needs | a b", "needs | a", True),
        ("needs", "needs | a", False),
        ("begins | a b", "begins | a b c", True),
        ("begins | a b", "begins | a c b", False),
    ],
)
def test_rules(before, now, is_kept):
    assert (broken(f"it | {before}", f"it | {now}") == []) == is_kept


def test_what_is_gone_is_named():
    assert broken("route /a | has\nroute /b | has", "route /b | has\nroute /c | has") == [
        "route /a is gone"
    ]


def test_a_request_field_must_not_become_required():
    def api(required):
        body = {"schema": {"$ref": "#/components/schemas/It"}}
        operation = {"requestBody": {"content": {"application/json": body}}, "responses": {}}
        it = {"properties": {"name": {"type": "string"}}, "required": required}
        return shapes.of_schema(
            {"paths": {"/it/": {"post": operation}}, "components": {"schemas": {"It": it}}}
        )

    assert offers.broken(api(["name"]), api([])) == []
    assert offers.broken(api([]), api(["name"])) == ["api /it/ POST body now needs name"]


def test_answers_may_only_gain_fields():
    before = {"checks": [{"port": 1}], "csv": "a,b\n1,2\n"}
    assert losses.in_answers(before, {"checks": [{"port": 1, "x": 0}], "csv": "a,b,c\n1,2,3"}) == []
    assert losses.in_answers(before, {"checks": [{}], "csv": "a,b\n1,3\n"}) == [
        "checks[0] port is gone",
        "csv[0] b was '2', and is '3'",
    ]
    assert losses.in_answers({"checks": [1]}, {"checks": []}) == ["checks was [1], and is []"]


def test_tables_lose_nothing_unless_it_is_declared():
    before = {"t": [{"id": 1, "a": "x"}, {"id": 2, "a": "y"}]}
    grown = {"t": [*(row | {"b": 0} for row in before["t"]), {"id": 3, "a": "", "b": 0}]}
    emptied = {"t": [{"id": 1, "a": ""}, {"id": 2, "a": "y"}]}
    swapped = {"t": [{"id": 1, "a": "y"}, {"id": 2, "a": "x"}]}
    assert losses.in_tables(before, grown) == []
    assert losses.in_tables(before, emptied) == ["t.a has lost values"]
    assert losses.in_tables(before, emptied, {"t.a"}) == []
    assert "t has lost the row [1, 'x']" in losses.in_tables(before, swapped)
    assert losses.in_tables(before, {}) == ["t had 2 rows, and has 0"]
    assert losses.in_tables(before, {}, {"t"}) == []
