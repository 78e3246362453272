import json
import random
from pathlib import Path

import duckdb
import pytest
from msgspec.structs import replace

from refold.events.errors import RefoldError
from refold.runtime.judge.observations import read_observations
from refold.runtime.judge.ordering import in_drawn_order
from refold.runtime.judge.problems import Problem, read_problems


@pytest.fixture
def saved(tmp_path):
    def save(*rows, name="rows.jsonl"):
        text = "\ufeff\r\n" + "\r\n\r\n".join(
            row if isinstance(row, str) else json.dumps(row) for row in rows
        )
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            {"id": 7, "problem": "P", "answer": 0, "samples": [0, 2.5, None, "x"]},
            ("7", "P", "0", ("0", "2.5", "", "x")),
        ),
        ({"id": 7.0, "problem": "P", "answer": 2e-07}, ("7", "P", "0.0000002")),
        ({"id": 0, "problem": "P", "answer": "", "samples": None}, ("0", "P", None)),
        (
            {"unique_id": "a/1", "problem": "P", "solution": r"\boxed{1}", "answer": "2", "subject": "S"},
            ("a/1", "P", "2", (), "S"),
        ),
        (
            {"problem": "P", "type": "S", "solution": r"So $\boxed{\frac{1}{2}}$."},
            ("1", "P", r"\frac{1}{2}", (), "S"),
        ),
        ({"ID": "2024-I-1", "Problem": "P", "Solution": "...", "Answer": 33}, ("2024-I-1", "P", "33")),
        ({"question": "P", "answer": "3 + 4 = <<3+4=7>>7\n#### 1,007"}, ("1", "P", "1,007")),
    ],
)
def test_problems_read_as_they_are_published_and_saved(saved, row, expected):
    assert read_problems(saved(row)) == [Problem(*expected)]


def test_problems_read_from_a_spreadsheet(saved):
    path = saved("AIME", "ID;Year;Question;Answer", '1983-1;1983;"Find x; y.";060', name="aime.csv")
    assert read_problems(path) == [Problem("1983-1", "Find x; y.", "060")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no problems"),
        ([{"id": 1}], ':2: it has no "problem"'),
        ([{"id": 1, "problem": "P"}, {"id": "1", "problem": "Q"}], ":4: the id '1' is used twice"),
        ([{"problem": "P", "samples": "12"}], "must be a list"),
        ([{"problem": "P", "answer": [1, 2]}], "answer must be text or a number"),
        ([r'{"problem": "P", "answer": "\frac12"}'], "control character"),
        ([r'{"problem": "P", "answer": "2\times3"}'], "control character"),
        ([{"problem": "P", "answer": "['1', '2']"}], "not the list"),
        ([{"problem": "P", "answer": "3", "gold": "4"}], "either could be the gold"),
        ([{"problem": "P", "answer": "First add.\nThen think about it."}], "no final answer can be found"),
        ([{"problem": "P", "answer": "2,5", "samples": ["2.5"]}], ":2: '2,5' could be 2.5"),
        ([{"problem": "P", "answer": n, "response": "1"} for n in (1, 2)], ":4: the gold is '2'"),
        ([{"id": 1, "problem": text, "response": "1"} for text in "PQ"], ":4: the id '1' is used twice"),
        ([{"doc": {"question": "P"}, "resps": [[["-1.5", "False"]]]}], "generated nothing"),
    ],
)
def test_a_bad_problem_is_named_with_its_cause(saved, rows, message):
    with pytest.raises(RefoldError, match=message):
        read_problems(saved(*rows))


SUM = Problem("1", "Add", "2.5", ("2.5", "", "3"))
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Add"}]


@pytest.mark.parametrize(
    "rows",
    [
        [{"problem": "Add", "answer": ["2.5"], "generations": ["2.5", None, 3]}],
        [
            {
                "prompt": CHAT,
                "reward_model": {"ground_truth": 2.5},
                "responses": [{"text": t} for t in SUM.samples],
            }
        ],
        [{"question": "Add", "target": "['2.5']", "output": list(SUM.samples)}],
        [{"problem": "Add", "gold": "2.5", "sample_1": "2.5", "sample_2": "", "sample_3": "3"}],
        [
            {"id": 1, "problem": "Add", "answer": 2.5, "sample": n, "response": t}
            for n, t in enumerate(SUM.samples)
        ],
        [{"id": n, "problem": "Add", "answer": 2.5, "completion": t} for n, t in enumerate(SUM.samples, 1)],
        [
            {
                "doc_id": 1,
                "doc": {"Question": "Add"},
                "target": "1 + 1.5\n#### 2.5",
                "resps": [SUM.samples],
                "filter": f,
            }
            for f in ("score-first", "maj@3")
        ],
    ],
)
def test_samples_read_alike_in_every_layout(saved, rows):
    assert read_problems(saved(*rows)) == [SUM]


def test_parquet_keeps_its_lists(tmp_path):
    path = tmp_path / "rows.parquet"
    duckdb.sql("SELECT 'Add' AS problem, ['2.5'] AS answer, ['2.5', NULL, '3'] AS generations").to_parquet(
        str(path)
    )
    assert read_problems(path) == [SUM]
    duckdb.sql("SELECT 'Add' AS problem, 'nan'::DOUBLE AS answer").to_parquet(str(path))
    assert read_problems(path)[0].answer is None


def test_a_comma_in_a_semicolon_sheet_needs_its_meaning_named(saved):
    path = saved("problem;answer;sample", "Add;2,5;2,5", "Add;;", "Add;2,5;3", name="sheet.csv")
    with pytest.raises(RefoldError, match=r"sheet.csv:4: '2,5' could be 2.5.*--decimal"):
        read_problems(path)
    assert read_problems(path, ",") == [SUM]
    assert read_problems(path, ".")[0].answer == "2,5"


@pytest.mark.parametrize("gold", ["02-Jan", "1/2/2024", "1.23457E+11", "#NAME?"])
def test_a_gold_that_a_spreadsheet_has_changed_is_refused(saved, gold):
    with pytest.raises(RefoldError, match="a spreadsheet makes"):
        read_problems(saved("problem,answer", f"Halve 1,{gold}", name="sheet.csv"))


@pytest.mark.parametrize("suffix", [".json", ".eval"])
def test_an_inspect_log_gives_each_problem_its_epochs(tmp_path, suffix):
    """The logs are cut down from those that Inspect 0.3.299 wrote for a mock model."""
    path = Path(__file__).parent / f"cases/inspect{suffix}"
    found = {each.id: each for each in read_problems(path)}
    assert found["2"] == Problem("2", "Compute $2^3$.", "8", (r"It is \boxed{7}",) * 3)
    assert (found["a"].subject, found["a"].samples[0][-9:], len(found)) == ("sums", "ANSWER: 5", 2)
    assert "maybe" not in found["a"].samples[0], "its reasoning is not its answer"
    (cut := tmp_path / path.name).write_bytes(path.read_bytes()[:300])
    with pytest.raises(RefoldError, match="not a whole Inspect log"):
        read_problems(cut)


@pytest.mark.parametrize("count", [2, 4, 32])
def test_samples_are_shuffled_only_if_a_file_has_sorted_them(count):
    draw = random.Random(0)
    drawn = [Problem(str(n), str(n), None, tuple(draw.choices("1123", k=count))) for n in range(100)]
    assert in_drawn_order(drawn) == drawn
    grouped = [replace(each, samples=tuple(sorted(each.samples))) for each in drawn]
    found = in_drawn_order(grouped)
    assert [sorted(each.samples) for each in found] == [sorted(each.samples) for each in drawn]
    assert (found != grouped) == (count > 2), "two samples are sorted in any order"


CLEAN = {"answer": "76", "weight": 0.5, "status": "proved", "correct": True}


def test_observations_read_as_clean_ones_do(saved):
    clean = read_observations(saved({"id": "1", "split": "cal", "classes": [CLEAN]}))
    typed = {"Answer": 76, "Weight": "0.5", "Status": "Proved ", "Correct": "TRUE"}
    assert read_observations(saved({"ID": 1, "Split": "CAL", "classes": [typed]})) == clean
    assert read_observations(saved({"id": 1, "split": "cal", "classes": [CLEAN | {"correct": 1}]})) == clean


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (None, 'needs "classes"'),
        ([CLEAN | {"weight": 16}], "share of the samples"),
        ([CLEAN | {"weight": "nan"}], "share of the samples"),
        ([CLEAN, CLEAN | {"answer": "1", "weight": 0.75}], "share of the samples"),
        ([CLEAN | {"status": "true"}], r"classes\[0\].status"),
        ([CLEAN, CLEAN], "same answer"),
        ([CLEAN | {"answer": ""}], "no answer is marked as proved"),
    ],
)
def test_a_bad_observation_is_named_with_its_cause(saved, classes, message):
    with pytest.raises(RefoldError, match=f":2: .*{message}"):
        read_observations(saved({"id": "p", "classes": classes}))
