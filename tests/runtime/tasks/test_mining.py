import json

import pytest

from refold.cli.main import main
from refold.runtime.files.outputs import Output
from refold.runtime.tasks.mining import mine
from refold.runtime.verifiers.pool import open_pool


def write_theorems(path, count):
    rows = (f"theorem t{n} : {n} < {n + 1} := by\n  have secret{n} := 0\n  decide\n" for n in range(count))
    path.write_text("".join(rows))
    return path


class Counting:
    def __init__(self, pool):
        self.capacity, self.check, self._pool, self.examined = pool.capacity, pool.check, pool, []

    async def examine(self, task, limits):
        self.examined.append(task.id)
        return await self._pool.examine(task, limits)


async def test_a_limit_is_spread_over_the_files_and_inside_each(tmp_path):
    files = [
        write_theorems(tmp_path / f"{name}.lean", count) for name, count in {"A": 20, "B": 1, "C": 20}.items()
    ]
    async with open_pool() as pool:
        tasks = await mine(files, pool, limit=7)
    expected = ["A.lean:t15", "A.lean:t10", "A.lean:t5", "B.lean:t0", "C.lean:t15", "C.lean:t10", "C.lean:t5"]
    assert [task.id for task in tasks] == expected


async def test_a_small_limit_leaves_most_files_unchecked(tmp_path):
    for number in range(12):
        write_theorems(tmp_path / f"F{number:02}.lean", 9)
    async with open_pool() as pool:
        checker = Counting(pool)
        assert len(await mine([tmp_path], checker, limit=2)) == 2
    assert len(checker.examined) == 4


def test_a_task_fails_has_no_trace_of_its_proof_and_is_solved_by_the_original(refold, tmp_path):
    write_theorems(tmp_path / "A.lean", 2)
    (tmp_path / "Broken.lean").write_text("theorem good : True := trivial\ntheorem bad : False := sorry\n")
    (tmp_path / "Native.lean").write_text("theorem trusted : 1 < 2 := by native_decide\n")
    (tmp_path / "Outside.lean").write_text(
        "theorem good : True := trivial\nstructure S where\n  x : Natt 1\n"
    )

    done = refold("mine", ".", "--out", "tasks.jsonl")

    assert "Broken.lean is left out: bad does not verify" in done.stderr
    assert "Outside.lean is left out: line 3" in done.stderr
    assert "outside every proof" in refold("check", "Outside.lean", "Outside.lean", status=2).stderr
    rows = [json.loads(line) for line in (tmp_path / "tasks.jsonl").read_text().splitlines()]
    assert [row["required"] for row in rows] == [["t1"], ["t0"]]
    assert "secret1" not in json.dumps(rows[0])
    (tmp_path / "Task.lean").write_text(rows[0]["text"])
    failing, original = refold("check", "Task.lean", "Task.lean", "A.lean", "--json", status=1).json
    assert (failing["diagnostics"][0]["goals"], original["verdict"]) == (["⊢ 1 < 2"], "solved")


def test_dafny_is_mined_in_the_same_way(refold, tmp_path):
    (tmp_path / "Count.dfy").write_text(
        "method Count(n: nat) returns (i: nat)\n  ensures i == n\n{\n  i := 0;\n"
        "  while i < n\n    invariant i <= n\n  {\n    i := i + 1;\n  }\n}\n"
    )
    assert refold("mine", "Count.dfy", "--out", "tasks.jsonl", "--json").json["tasks"] == 1
    assert "invariant" not in (tmp_path / "tasks.jsonl").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Nothing.lean", "--out", "tasks.jsonl"], "no such file"),
        (["Empty.lean", "--out", "tasks.jsonl"], "no task could be made"),
        (["Empty.lean", "--out", "tasks.jsonl", "--limit", "0"], "--limit"),
        (["Empty.lean", "--out", "Empty.lean"], "cannot hold the tasks"),
    ],
)
def test_bad_input_names_the_cause_and_overwrites_nothing(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Empty.lean").write_text("-- kept\n")
    with Output(tmp_path / "tasks.jsonl", "a file of mined tasks").writing() as earlier:
        earlier.write_text("-- kept\n")
    assert main(["mine", *arguments]) == 2
    assert cause in capsys.readouterr().err
    assert {path.read_text() for path in tmp_path.iterdir()} == {"-- kept\n"}
