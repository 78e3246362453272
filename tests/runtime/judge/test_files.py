import json

import pytest

from refold.events.errors import RefoldError
from refold.runtime.judge.observations import read_observations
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
    ],
)
def test_a_bad_problem_is_named_with_its_cause(saved, rows, message):
    with pytest.raises(RefoldError, match=message):
        read_problems(saved(*rows))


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
