import json
import random

import anyio
import pytest
from runs import ask
from toy import ToyVerifier, toy_check

from refold import aio
from refold.events.errors import RefoldError
from refold.runtime.runs.execution import Facilities, Progress
from refold.runtime.service import results

PROOFS = ["qed", "cheat", "hang", "errors 1 goals 0"]


def toy_rows(count):
    return [
        {
            "id": n % 7,
            "language": "toy",
            "task": f"theorem t{n}\nsorry\n",
            "code": f"theorem t{n}\n{PROOFS[n % 4]}\n",
        }
        for n in range(count)
    ]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def checked(monkeypatch):
    """The candidates that reached the verifier, which answers out of order."""
    seen, rng = [], random.Random(1)

    async def check(self, task, candidate, limits):
        if "import" in candidate:
            raise RefoldError(f"{task.id}: no such module.")
        await anyio.sleep(rng.random() / 500)
        seen.append(candidate)
        return toy_check(candidate)

    monkeypatch.setattr(ToyVerifier, "check", check)
    return seen


async def stop_after(count, rows, **options):
    class Stopping(Progress):
        done = 0

        def advance(self, *, solved=False):
            self.done += 1
            if self.done == count:
                scope.cancel()

    with anyio.CancelScope() as scope:
        await aio.check_rows(rows, facilities=Facilities(workers=2, progress=Stopping()), **options)
    assert scope.cancelled_caught


async def test_verdicts_come_in_row_order_and_are_logged(tmp_path, checked):
    rows, log, out = toy_rows(40), tmp_path / "log", tmp_path / "out.jsonl"
    result = await aio.check_rows(iter(rows), log=log, out=out)
    expected = [(str(row["id"]), toy_check(row["code"]).verdict) for row in rows]
    assert checked != [row["code"] for row in rows]
    assert [(each.id, each.verdict) for each in result] == expected
    assert [
        (each["id"], each["verdict"]) for each in map(json.loads, out.read_text().splitlines())
    ] == expected
    logged = "SELECT p.id, verdict, text FROM proofs p JOIN texts ON code = texts.id ORDER BY position"
    assert ask(log, logged) == [(*each, row["code"]) for each, row in zip(expected, rows, strict=True)]


@pytest.mark.parametrize("how", ["again", "resume"])
async def test_a_stopped_run_goes_on_and_checks_no_recorded_row_twice(tmp_path, checked, how):
    rows, log, out = write(tmp_path / "rows.jsonl", toy_rows(60)), tmp_path / "log", tmp_path / "out.json"
    await stop_after(20, rows, log=log, out=out)
    ((recorded,),) = ask(log, "SELECT count(*) FROM proofs")
    assert 20 <= recorded < 60 and not out.exists()
    checked.clear()
    await (aio.check_rows(rows, log=log, out=out) if how == "again" else aio.resume(log=log))
    assert len(checked) == 60 - recorded
    assert ask(log, "SELECT run, count(*), count(DISTINCT position) FROM proofs GROUP BY ALL") == [
        ("r1", 60, 60)
    ]
    assert [each["verdict"] for each in json.loads(out.read_text())] == [
        toy_check(row["code"]).verdict for row in toy_rows(60)
    ]


async def test_other_rows_or_another_toolchain_never_continue_a_run(tmp_path, checked, monkeypatch):
    rows, log = write(tmp_path / "rows.jsonl", toy_rows(30)), tmp_path / "log"
    await stop_after(5, rows, log=log)
    write(rows, toy_rows(30)[::-1])
    with pytest.raises(RefoldError, match="has changed since run r1"):
        await aio.resume(log=log)
    assert (await aio.check_rows(rows, log=log)).outcome.run == "r2"
    monkeypatch.setenv("TOY_TOOLCHAIN", "toy 2")
    assert (await aio.check_rows(toy_rows(30), log=log)).outcome.run == "r3"


async def test_a_row_that_changes_during_the_run_is_not_recorded_as_the_old_one(tmp_path, checked):
    rows = write(tmp_path / "rows.jsonl", toy_rows(3))

    class Meddling(Progress):
        def begin(self, *stage, **total):
            write(rows, toy_rows(3)[::-1])

    with pytest.raises(RefoldError, match="row 1 changed"):
        await aio.check_rows(rows, log=tmp_path / "log", facilities=Facilities(progress=Meddling()))
    assert checked == []


async def test_one_row_that_cannot_be_checked_does_not_stop_the_rest(tmp_path, checked):
    rows = toy_rows(2)
    rows[1]["code"] = "import Nothing"
    result = await aio.check_rows(rows, log=tmp_path / "log")
    assert [(each.verdict, each.reasons) for each in result] == [
        ("solved", ()),
        ("failed", ("no such module.",)),
    ]
    assert (result.unusable, result.first_unusable) == (1, "1: no such module.")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"id": 1}, "needs `code`"),
        ({"code": "", "tasks": "x"}, "Did you mean `task`"),
        ({"code": [1]}, "`code` is wrong"),
    ],
)
async def test_a_bad_row_is_refused_before_any_is_checked(tmp_path, checked, row, cause):
    with pytest.raises(RefoldError, match=f"rows.jsonl:3: .*{cause}"):
        await aio.check_rows([*toy_rows(2), row], log=tmp_path / "log")
    assert (checked, list(tmp_path.iterdir())) == ([], [])


async def test_a_row_that_could_not_be_checked_is_tried_again_on_resuming(tmp_path, checked, monkeypatch):
    rows, log = toy_rows(30), tmp_path / "log"
    rows[0]["code"] += "import Late"
    await stop_after(10, rows, log=log)
    monkeypatch.undo()
    monkeypatch.setattr(results, "_PAGE", 7)
    result = await aio.check_rows(rows, log=log)
    assert [each.verdict for each in result] == [toy_check(row["code"]).verdict for row in rows]
    assert ask(log, "SELECT unusable FROM proofs WHERE position = 1 ORDER BY seq") == [(True,), (False,)]
