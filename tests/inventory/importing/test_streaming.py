"""Reading in pieces gives what reading the whole does. The pieces are made tiny to show it."""

import datetime
import io
import json

import openpyxl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from portchecks.inventory.importing import ImportRefused, packing, text
from portchecks.inventory.importing.packing import PackedList
from portchecks.inventory.importing.readers import json_tree, trees, xlsx, yaml_tree
from portchecks.inventory.importing.text import Text
from portchecks.inventory.models import Check
from tests.inventory.importing.workbooks import workbook

WORDS = st.text('ab"\\é😀,]', max_size=3)
RECORDS = st.dictionaries(WORDS, WORDS | st.lists(WORDS, max_size=20), max_size=4)
TREES = st.lists(RECORDS) | st.dictionaries(WORDS, st.lists(RECORDS), max_size=3)


@pytest.fixture(autouse=True, scope="module")
def _tiny_pieces():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_PIECE_LENGTH", 30)
        patch.setattr(text, "MAX_LINE_LENGTH", 30)
        patch.setattr(text, "_SAMPLE_BYTES", 16)
        patch.setattr(json_tree, "WINDOW", 50)
        patch.setattr(trees, "_PACKED_FROM_BYTES", 500)
        patch.setattr(packing, "_BLOCK_BYTES", 100)
        yield


@given(st.lists(st.integers(), max_size=60), st.slices(60))
def test_a_packed_list_reads_like_a_list(items, part):
    packed = PackedList(items)
    assert (list(packed), packed[part], len(packed)) == (items, items[part], len(items))
    assert packed == items != [*packed, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
def test_lines_and_characters_survive_any_cut(encoding, end):
    wide = "é€" if encoding == "cp1252" else "é€😀"
    for plain in range(0, 120, 7):
        lines = [f"a{end}"] * plain + [f"{wide * (n % 5)}ab{end}" for n in range(40)]
        assert list(Text("".join(lines).encode(encoding)).lines()) == lines


def test_a_late_byte_that_breaks_the_encoding_is_refused():
    with pytest.raises(ImportRefused, match="not text"):
        Text("é\n".encode() + b"a\n" * 100 + b"\xe9\n")


@given(TREES, st.sampled_from([None, 1]))
def test_json(tree, indent):
    assert json_tree.load_json(Text(json.dumps(tree, indent=indent).encode())) == tree


@pytest.mark.parametrize("fault", ['{"a": 1} {}', '{"a" 1}', "{1: 1}", ",", "nul"])
def test_a_fault_in_long_json_has_its_line(fault):
    content = "[\n" + '{"a": 1},\n' * 50 + fault + ',\n{"a": 1}' * 50 + "]"
    with pytest.raises(json.JSONDecodeError) as whole:
        json.loads(content)
    with pytest.raises(ImportRefused) as streamed:
        json_tree.load_json(Text(content.encode()))
    assert str(streamed.value) == f"Line 52: This is not valid JSON: {whole.value.msg}."


@given(TREES)
def test_yaml(tree):
    assert yaml_tree.load_yaml(Text(yaml.safe_dump(tree, allow_unicode=True).encode())) == tree


def test_of_merged_mappings_the_first_counts():
    content = b"[&a {x: a}, &b {x: b, y: b, z: b}, {z: own, <<: [*a, *b]}]"
    assert yaml_tree.load_yaml(Text(content))[2] == {"x": "a", "y": "b", "z": "own"}


@pytest.mark.parametrize("iso_dates", [False, True])
def test_cells_read_as_openpyxl_reads_them(iso_dates):
    book, file = openpyxl.Workbook(iso_dates=iso_dates), io.BytesIO()
    book.active.append([" é<&😀", None, 443, 2.5, 1e21, True, "#N/A", "=1+1", "_x005F_x000D_"])
    book.active.append([datetime.time(0, 5), datetime.timedelta(1), datetime.datetime(2030, 1, 2)])  # noqa: DTZ001
    book.save(file)
    ours, theirs = xlsx.Workbook(file.getvalue()), openpyxl.load_workbook(file, data_only=True)
    expected = [["" if cell is None else str(cell) for cell in row] for row in theirs.active.values]
    assert [[*cells, *[""] * 9][:9] for _, cells in ours.rows(ours.sheets[0])] == expected


def test_a_shared_string_joins_its_runs_without_their_pronunciation():
    string = "<si><r><t>a.</t></r><r><t>test</t></r><rPh><t>x</t></rPh></si>"
    book = xlsx.Workbook(
        workbook('<row r="7"><c r="B7" t="s"><v>1</v></c></row>', "<si/>" + string)
    )
    assert list(book.rows(book.sheets[0]))[1] == (7, ["", "a.test"])


def test_a_stored_plan_has_the_ids_of_its_new_rows(load):
    load("host,port\nb,1")
    plan = load("host,port\na,1-9\nb,2\nc,1\na,10")
    stored = Check.objects.order_by("pk").values_list("pk", "server", "server__name", "port")
    planned = [(each.pk, each.server_id, each.server.name, each.port) for each in plan.new_checks]
    assert planned == list(stored)[1:]
    assert plan.new_servers == [plan.new_checks[0].server, plan.new_checks[-1].server]
