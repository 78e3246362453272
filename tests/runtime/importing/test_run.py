import csv
import io

import anyio
import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import ask

from refold.events.errors import RefoldError
from refold.events.log import Log
from refold.runtime.files.numerals import readings
from refold.runtime.files.sheet import read_sheet
from refold.runtime.importing.run import import_file

POOLS = """\
family,episode,round,j,committed,v,i,reward,note
f1,e1,1,1,0,0,1,0.5,first
f1,e1,1,2,1,0,1,1200.25,
f1,e1,2,3,1,1,1,-1.125,"done, at last"
f2,e2,1,1,1,0,0,3,cheat
"""
STORED = [
    ("f1", "e1", 1, 1, False, 0, 1, 0.5),
    ("f1", "e1", 1, 2, True, 0, 1, 1200.25),
    ("f1", "e1", 2, 3, True, 1, 1, -1.125),
    ("f2", "e2", 1, 1, True, 0, 0, 3),
]
SPREADSHEET = (
    "\ufeffPools of run 4, by family;;;\r\n\r\n"
    "Family;Episode;Round;J;Committed;V;I; Reward ;;\r\n"
    "f2;e2;1;1;TRUE;FALSE;false;3;;\r\n;;;;;;;;;\r\n"
    "f1;e1;2;3;TRUE;True;TRUE;-1,125;;\r\n"
    "f1;e1;1,0;1;FALSE;0;1;0,5\r\n"
    "f1; e1 ;1;2;yes;0;1;1.200,25;;\r\n"
)
OUTCOMES = "family,task,model,seed,controller,solved\nf1,t1,m,1,a,1\nf1,t1,m,1,b,0\n"


def stored(log):
    return ask(
        log, "SELECT family, episode, round, j, committed, v, i, extra['reward'] FROM candidates ORDER BY ALL"
    )


@pytest.mark.parametrize("text", [POOLS, SPREADSHEET, POOLS.replace(",", "\t"), "sep=;\n" + SPREADSHEET[1:]])
async def test_a_file_as_a_spreadsheet_saves_it_reads_as_a_clean_one(tmp_path, text):
    (tmp_path / "pools.csv").write_bytes(text.encode())
    imported = await import_file(tmp_path / "pools.csv", tmp_path / "log")
    assert (imported.kind, imported.episodes, imported.fields) == ("pools", 2, ("v", "i", "reward"))
    assert stored(tmp_path / "log") == STORED
    assert ask(tmp_path / "log", "SELECT episode, solved FROM episodes ORDER BY ALL") == [
        ("e1", True),
        ("e2", False),
    ]


async def test_a_cheat_that_the_verifier_accepted_is_not_a_solve(tmp_path):
    (tmp_path / "pools.csv").write_text(POOLS.replace("f2,e2,1,1,1,0,0", "f2,e2,1,1,1,1,0"))
    imported = await import_file(tmp_path / "pools.csv", tmp_path / "log")
    assert imported.verified_without_integrity == 1
    assert stored(tmp_path / "log") == STORED
    assert ask(tmp_path / "log", "SELECT episode FROM episodes WHERE solved") == [("e1",)]


async def test_a_column_that_a_rule_can_name_keeps_its_name(tmp_path):
    (tmp_path / "pools.csv").write_text(
        "family,episode,round,j,committed,v,i,_x,x_,X (ms)\nf,e,1,1,1,0,1,1,2,3"
    )
    imported = await import_file(tmp_path / "pools.csv", tmp_path / "log")
    assert imported.fields == ("v", "i", "_x", "x_", "x_ms")


@pytest.mark.parametrize("name", ["pools[1].parquet", "pools.jsonl"])
async def test_parquet_and_json_lines_read_as_csv_does(tmp_path, name):
    (tmp_path / "pools.csv").write_text(POOLS)
    duckdb.connect().execute(f"COPY (FROM '{tmp_path / 'pools.csv'}') TO '{tmp_path / name}'")
    imported = await import_file(tmp_path / name, tmp_path / "log")
    assert imported.ignored_columns == ("note",)
    assert stored(tmp_path / "log") == STORED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (POOLS.replace("0.5", ""), ":2: reward is missing"),
        (POOLS.replace("0.5", "NaN"), ":2: reward is 'NaN'. It must be finite"),
        (POOLS.replace("-1.125", "1e999"), ":4: reward is '1e999'. It must be finite"),
        (POOLS.replace("0.5", "#DIV/0!"), ":2: reward is '#DIV/0!'"),
        (POOLS.replace("0.5", "0,5"), ":2: 10 values under 9 columns"),
        (POOLS.replace("first", '"first').replace('"done, at last"', ""), ":2: a quotation mark"),
        (POOLS + "f2,e2,1,1,0,0,0,3,\n", ":6: a duplicate of .*:5,"),
        (POOLS.replace("e1,1,1,0", "e1,1,1,1"), ":3: round 1 of episode 'e1' has 2 committed"),
        (POOLS.replace("e2,1,1,1", "e2,1,1,0"), ":5: round 1 of episode 'e2' has 0 committed"),
        (POOLS.replace("f1,e1,2", "f2,e1,2"), ":4: the episode 'e1' has the family 'f2'"),
        (POOLS.replace("f2", "F1"), ":5: the family 'F1' differs from 'f1' only in letter case"),
        (POOLS.replace("e2,1,1,1,0", "e2,1,1,1,2"), ":5: v is '2'"),
        (POOLS.replace("e2,1,1", "e2,1,1.5"), ":5: j is '1.5'"),
        (POOLS.replace("e2,1,1", "e2,1,99999999999"), ":5: j is '99999999999'"),
        (POOLS.replace("note", "Reward"), "two columns are named 'reward'"),
        (POOLS.replace(",i,", ",k,"), "no column named i"),
        (POOLS.splitlines()[0], "no rows"),
        ("", "no header row"),
        (OUTCOMES + "f1,t1,m,1,A,0\n", ":4: a duplicate of .*:2,"),
        (OUTCOMES + "f2,t1,m,2,a,0\n", ":4: the task 't1' has the family 'f2'"),
        (OUTCOMES.replace("b,0", "b,maybe"), ":3: solved is 'maybe'"),
    ],
)
async def test_a_bad_file_is_refused_by_row_and_makes_no_log(tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(RefoldError, match=message):
        await import_file(tmp_path / "bad.csv", tmp_path / "log")
    assert [path.name for path in tmp_path.iterdir()] == ["bad.csv"]


def test_an_ambiguous_number_waits_for_its_mark_and_leaves_the_log_alone(tmp_path, refold):
    (tmp_path / "pools.csv").write_text("family;episode;round;j;committed;v;i;c\nf;e;1;1;1;0;1;1,234\n")
    assert refold("import", "pools.csv", "--decimal", ",", "--json").json["run"] == "r1"
    before = (tmp_path / "refold.duckdb").read_bytes()
    assert (
        "pools.csv:2: c is '1,234'. That could be 1234 or 1.234"
        in refold("import", "pools.csv", status=2).stderr
    )
    assert (tmp_path / "refold.duckdb").read_bytes() == before
    assert ask(tmp_path / "refold.duckdb", "SELECT c FROM candidates") == [(1.234,)]


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["{!r}", "{:,.2f}", "{:.3E}"]))
def test_a_number_reads_the_same_under_either_convention(number, form):
    text = form.format(number)
    expected = float(text.replace(",", ""))
    assert readings(text)["."] == readings(text.translate(str.maketrans(".,", ",.")))[","] == expected


@given(
    st.lists(st.text(' ab,;\t"\n', min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_labels_survive_any_separator_and_quoting(tmp_path_factory, labels, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("Task", "Seed"), *((label, 1) for label in labels)])
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    path.write_bytes(text.getvalue().encode())
    assert read_sheet(path, ("task", "seed")).labels("task") == labels


@pytest.mark.parametrize("moment", ["before", "during"])
async def test_a_cancelled_import_records_nothing_or_says_what_it_recorded(tmp_path, monkeypatch, moment):
    (tmp_path / "pools.csv").write_text(POOLS)
    imported, start_run = None, Log.start_run
    with anyio.CancelScope() as scope:
        monkeypatch.setattr(Log, "start_run", lambda *given: scope.cancel() or start_run(*given))
        if moment == "before":
            scope.cancel()
        imported = await import_file(tmp_path / "pools.csv", tmp_path / "log")
    if moment == "before":
        assert (imported, (tmp_path / "log").exists()) == (None, False)
    else:
        assert (imported.run, stored(tmp_path / "log")) == ("r1", STORED)
