import csv
import gzip
import io
import json
import zipfile
from pathlib import Path

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.events.errors import RefoldError
from refold.runtime.files.rows import Row
from refold.runtime.files.tables import open_table, read_rows

ROWS = [{"id": "a", "samples": ["1", "x, 'y'"]}, {"id": "é\nb", "samples": []}]


def encoded(form, folder):
    if form == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in ROWS).encode()
    if form == "json":
        return json.dumps(ROWS, indent=1).encode()
    if form == "csv":
        text = io.StringIO()
        csv.writer(text).writerows([("ID", "Samples"), *(row.values() for row in ROWS)])
        return text.getvalue().encode()
    duckdb.execute(
        f"COPY (SELECT unnest($1, max_depth := 2)) TO '{folder / 'made'}' (FORMAT parquet)", [ROWS]
    )
    return (folder / "made").read_bytes()


def contents(rows):
    return [{"id": row.text("id"), "samples": row.items("samples")} for row in rows]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("form", ["jsonl", "json", "csv", "parquet"])
def test_every_format_gives_the_same_rows_from_a_file_or_a_pipe(tmp_path, monkeypatch, form, zipped):
    data = gzip.compress(encoded(form, tmp_path)) if zipped else encoded(form, tmp_path)
    path = tmp_path / f"t.{form}{'.gz' * zipped}"
    path.write_bytes(data)
    rows = list(read_rows(path, ["id"]))
    assert (contents(rows), rows[1].default_id) == (ROWS, "t:2")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    with open_table(Path("-"), ["id"]) as table:
        assert contents(table.rows()) == contents(table.rows()) == ROWS


def test_parquet_numbers_and_dates_read_as_they_print(tmp_path):
    select = "SELECT 0.1::FLOAT a, 1.50::DECIMAL(4, 2) b, DATE '2020-01-02' c, {'k': [1]} d, NULL::TEXT e"
    duckdb.execute(f"COPY ({select}) TO '{tmp_path / 't.parquet'}'")
    (row,) = read_rows(tmp_path / "t.parquet", ())
    assert row.values == {"a": 0.1, "b": "1.50", "c": "2020-01-02", "d": {"k": [1]}, "e": None}


def archive():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as zipped:
        zipped.writestr("a", "b")
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.xlsx", archive(), r"\.xlsx workbooks cannot be read"),
        ("t.csv", archive(), "a zip archive or a workbook"),
        ("t.jsonl.zst", b"\x28\xb5\x2f\xfd\xff", "Zstandard"),
        ("t.jsonl.gz", gzip.compress(b'{"id": 1}\n' * 9)[:-9], "cut short"),
        ("t.parquet", b"PAR1 and no more", "not a whole Parquet file"),
        ("t.jsonl", b'{"id": 1}\n' * 5000 + b'{"id": "\xe9"}\n', "t.jsonl:5001: not UTF-8"),
        ("t.jsonl", b'\n{"id": 1}\n[1]\n', "t.jsonl:3: expected a JSON object"),
        ("t.jsonl", b'{"id": 1, "ID": 2}\n', "t.jsonl:1: two columns are named 'id'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named_for_what_it_is(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(RefoldError, match=message):
        list(read_rows(tmp_path / name, ["id"]))


@given(st.lists(st.text() | st.integers()), st.sampled_from([json.dumps, repr]))
def test_a_list_in_a_cell_reads_back(items, printed):
    assert Row(Path("t"), 1, "t:1", {"k": printed(items)}).items("k") == items


def test_a_list_as_numpy_prints_it_is_refused_and_not_joined():
    with pytest.raises(RefoldError, match="must be a list"):
        Row(Path("t"), 1, "t:1", {"k": "['1' '2']"}).items("k")
