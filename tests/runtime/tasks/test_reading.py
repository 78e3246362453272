import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.files.outputs import Output
from refold.runtime.tasks.native import write_tasks
from refold.runtime.tasks.reading import read_tasks
from refold.runtime.verifiers.pool import open_pool

LEAN = "theorem one : 1 = 1 := sorry\n"
DAFNY = "method M(x: int) returns (y: int)\n  ensures y > x\n{ y := x; }\n"
PUTNAM = """abbrev putnam_2000_a1_solution : Nat := sorry
-- 2 + 2
/-- What is twice two? -/
theorem putnam_2000_a1 : 2 * 2 = putnam_2000_a1_solution :=
sorry
"""
reuses_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def rows(path, *objects):
    return write(path, "".join(json.dumps(each) + "\n" for each in objects))


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project" / "lakefile.toml", 'name = "p"\n').parent


def test_paths_are_relative_to_the_tasks_file_and_give_the_defaults(tmp_path, project):
    source = write(project / "P" / "A.lean", LEAN)
    file = rows(tmp_path / "lists" / "t.jsonl", {"path": "..\\project\\P\\A.lean", "required": "one"})
    name = "..\\project\\P\\A.lean:one"
    assert read_tasks([file]) == [Task(name, name, "lean", LEAN, ("one",), str(project), str(source))]


def test_a_number_is_an_id_and_the_text_shows_its_language(tmp_path):
    tasks = read_tasks([rows(tmp_path / "t.jsonl", {"id": 0, "family": 7, "text": LEAN}, {"text": DAFNY})])
    assert [(t.id, t.family, t.language) for t in tasks] == [("0", "7", "lean"), ("t:2", "t:2", "dafny")]


def test_a_file_saved_on_windows_reads_as_a_clean_one(tmp_path):
    clean = rows(tmp_path / "a.jsonl", {"id": "x", "language": "lean", "text": LEAN})
    saved = json.dumps({"ID": "x ", "Language": "Lean 4", " Text": LEAN, "Required": None, "notes": 1})
    assert read_tasks([write(tmp_path / "b.jsonl", f"\ufeff\r\n{saved}\r\n\r\n")]) == read_tasks([clean])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"id": "first", "text": LEAN}, r"'first' is already used at .*t.jsonl:1"),
        ({"id": "x"}, "needs `text` or `path`"),
        ({"path": "gone.lean"}, "gone.lean: No such file"),
        ({"text": LEAN, "language": "coq"}, "unknown language 'coq'"),
        ({"text": "???"}, "Set `language`"),
        ({"text": LEAN, "required": [1]}, "`required` is wrong"),
        ({"text": LEAN, "requierd": ["one"]}, "Did you mean `required`"),
        ({"text": LEAN, "project": "nowhere"}, "not a Lake project"),
        ({"text": ["a"]}, "`text` is wrong"),
    ],
)
def test_a_bad_row_is_named_with_its_line_and_cause(tmp_path, row, cause):
    with pytest.raises(RefoldError, match=rf"t.jsonl:2: .*{cause}"):
        read_tasks([rows(tmp_path / "t.jsonl", {"id": "first", "text": LEAN}, row)])


def test_a_folder_gives_its_sources_once_and_not_its_dependencies(project):
    wanted = [write(project / "A.lean", LEAN), write(project / "sub" / "B.DFY", DAFNY)]
    for other in (".lake/packages/dep/D.lean", "lake-packages/E.lean", "lakefile.lean", "README.md"):
        write(project / other, LEAN)
    tasks = read_tasks([project, wanted[0]])
    assert [(Path(t.path), t.project) for t in tasks] == [(wanted[0], str(project)), (wanted[1], None)]


@pytest.mark.parametrize("name", ["empty.jsonl", "folder", "gone.jsonl"])
def test_a_source_without_tasks_is_an_error(tmp_path, name):
    write(tmp_path / "empty.jsonl", "\n")
    (tmp_path / "folder").mkdir()
    with pytest.raises(RefoldError, match=name):
        read_tasks([tmp_path / name])


def test_deepseek_and_goedel_rows_give_the_same_task(tmp_path, project):
    header, prefix, statement = "import Std\n\n", "/-- One. -/\n", "theorem t : 1 = 1 := by\n"
    split = {"name": "t", "header": header, "informal_prefix": prefix, "formal_statement": statement}
    whole = {"name": "t", "informal_prefix": prefix, "lean4_code": header + prefix + statement}
    files = [rows(tmp_path / "a.jsonl", split | {"formal_proof": "  rfl"}), rows(tmp_path / "b.jsonl", whole)]
    first, second = read_tasks(files, project)
    assert first.text == second.text == f"{header}{prefix}{statement}  sorry\n"
    assert (first.id, second.id, second.family, second.project) == ("t", "t#2", "t", str(project))


def test_proofnet_exercises_that_share_a_name_are_different_families(tmp_path):
    exercises = [{"name": "ex", "formal_statement": f"theorem ex : {n} = {n} :="} for n in range(3)]
    tasks = read_tasks([rows(tmp_path / "proofnet.jsonl", *exercises)])
    assert [t.id for t in tasks] == [t.family for t in tasks] == ["ex", "ex#2", "ex#3"]
    assert tasks[1].text == "theorem ex : 1 = 1 := by\n  sorry\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_a_putnam_answer_is_the_official_one_and_cannot_be_the_question(tmp_path, newline):
    (task,) = read_tasks([write(tmp_path / "putnam_2000_a1.lean", PUTNAM.replace("\n", newline))])
    honest = task.text.replace("sorry", "rfl")
    async with open_pool(1) as pool:
        assert (await pool.examine(task, Limits())).required == ("putnam_2000_a1",)
        assert (await pool.check(task, honest, Limits())).verdict == "solved"
        assert (await pool.check(task, honest.replace("2 + 2", "2 * 2"), Limits())).verdict == "rejected"


def test_dafnybench_never_shows_its_ground_truth(tmp_path):
    row = {"test_ID": "007", "test_file": "m.dfy", "ground_truth": "SECRET", "hints_removed": DAFNY}
    file = write(tmp_path / "test.json", json.dumps([row], indent=4))
    assert read_tasks([file]) == [Task("m", "m", "dafny", DAFNY)]


def sorry_list(path, *places):
    repo = {"remote": "https://example.org/someone/project", "commit": "abc123"}
    entries = [
        {"id": f"s{n}", "repo": repo, "location": {"path": file, "start_line": line, "start_column": column}}
        for n, (file, line, column) in enumerate(places)
    ]
    return write(path, json.dumps({"documentation": "", "sorries": entries}, indent=2))


def test_sorrydb_entries_become_their_declarations(tmp_path, project, caplog):
    write(project / "A.lean", f"namespace N\n{LEAN}theorem two : True ∧ True := ⟨sorry, sorry⟩\nend N\n")
    places = [("A.lean", 2, 23), ("A.lean", 3, 30), ("A.lean", 3, 37), ("Elsewhere.lean", 1, 0)]
    file = sorry_list(tmp_path / "sorries.json", *places)
    for checkouts in (project, tmp_path):
        tasks = read_tasks([file], checkouts)
        assert [(t.id, t.required, t.project) for t in tasks] == [
            ("s0", ("N.one",), str(project)),
            ("s1", ("N.two",), str(project)),
        ]
    assert "count=1" in caplog.text


def test_a_sorrydb_place_may_be_written_as_a_data_frame_exports_it(tmp_path, project):
    write(project / "A.lean", LEAN)
    (task,) = read_tasks([sorry_list(tmp_path / "sorries.json", ("A.lean", 1.0, "23"))], project)
    assert task.required == ("one",)


@pytest.mark.parametrize(
    ("place", "cause"),
    [(("A.lean", 1, 3), "Check out commit abc123"), (("../A.lean", 1, 23), "not a path inside")],
)
def test_a_sorrydb_entry_must_match_the_checkout(tmp_path, project, place, cause):
    write(project / "A.lean", LEAN)
    file = sorry_list(tmp_path / "sorries.json", place)
    with pytest.raises(RefoldError, match=cause):
        read_tasks([file], project)
    with pytest.raises(RefoldError, match="--project"):
        read_tasks([file])


@reuses_folder
@given(st.lists(st.text(min_size=1).map(lambda text: "-" + text), min_size=1, max_size=4))
def test_written_tasks_read_back_unchanged(tmp_path, project, texts):
    place = (str(project), str(project / "A.lean"))
    tasks = [Task(f"t{n}", "f", "lean", text, ("a.b",), *place) for n, text in enumerate(texts)]
    write_tasks(tasks, Output(tmp_path / "t.jsonl", "tasks"))
    assert read_tasks([tmp_path / "t.jsonl"]) == tasks
    assert json.loads((tmp_path / "t.jsonl").read_bytes().split(b"\n")[0])["project"] == "project"


KEYS = (
    "id family language text path required project location repo sorries lean4_code formal_statement header"
)
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8) | st.just(LEAN) | st.just("x" * 300),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3)
    ),
    max_leaves=4,
)


@settings(reuses_folder, max_examples=300)
@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=4))
def test_any_row_gives_a_task_or_a_clear_error(tmp_path, project, row):
    try:
        assert read_tasks([rows(tmp_path / "t.jsonl", row)], project)[0].id
    except RefoldError as error:
        assert "t.jsonl" in str(error)


def test_an_unreadable_file_in_a_folder_is_reported_and_the_rest_are_read(tmp_path, caplog):
    good = write(tmp_path / "Good.lean", LEAN)
    (tmp_path / "Bad.lean").write_bytes(b"-- caf\xe9\n")
    assert [task.path for task in read_tasks([tmp_path])] == [str(good)]
    assert "Bad.lean:1: not UTF-8" in caplog.text
    good.unlink()
    with pytest.raises(RefoldError, match=r"Bad\.lean:1: not UTF-8"):
        read_tasks([tmp_path])


def test_tasks_may_come_as_csv(tmp_path):
    file = write(tmp_path / "t.csv", f'My tasks\nID;Text;Required\nx;"{LEAN}";"[""one""]"\n')
    assert read_tasks([file]) == [Task("x", "x", "lean", LEAN, ("one",))]


def test_a_name_that_is_not_text_is_refused_by_name(tmp_path):
    with pytest.raises(RefoldError, match="the name is not text in this locale"):
        read_tasks([write(tmp_path / "caf\udce9" / "A.lean", LEAN)])
