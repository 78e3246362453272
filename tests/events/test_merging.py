import gzip
from pathlib import Path

import duckdb
import pytest
from runs import ask, commitments, count, run_toy
from toy import ToyModel, register, toy_tasks

import refold as api
from refold import aio
from refold.events.log import open_log
from refold.events.runs import Caps

ARMS = ["branchcredit", "creditfree"]
TASKS = toy_tasks(12)
FORMAT_1 = gzip.decompress((Path(__file__).parent / "cases/format-1.duckdb.gz").read_bytes())


async def run(name, tasks=TASKS, **design):
    await run_toy(Path(name), tasks, **{"controllers": ARMS, **design})
    return Path(name)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sources(merged):
    return [[f"{each.log} {each.run}" for each in run.sources] for run in merged.runs]


async def test_shards_read_as_the_run_that_was_never_split():
    whole = await run("whole", seeds=[1, 2])
    await run("b", TASKS[:1], calls=2)
    shards = [
        await run("a", TASKS[:5], seeds=[1, 2]),
        await run("b", TASKS[5:], seeds=[1]),
        await run("c", TASKS[5:], seeds=[2]),
    ]
    merged = await aio.merge(shards, log="all")
    assert sources(merged) == [["b r1"], ["a r1", "b r2", "c r1"]]
    assert commitments(Path("all"), "run = 'r2'") == commitments(whole)
    for ask_of in (lambda log: log.audit(), lambda log: log.compare(*ARMS)):
        assert repr(ask_of(api.Log("all"))).replace("r2", "r1") == repr(ask_of(api.Log("whole")))
    for view in ("tasks", "checks", "calls", "candidate_files", "calls JOIN texts ON id = reply"):
        assert count(Path("all"), f"{view} WHERE run = 'r2'") == count(whole, view)
    status = api.Log("all").status()
    assert (status.state, status.planned, status.finished) == ("complete", 48, 48)
    assert api.Log("all").report("all.html")
    assert api.Log("all").show("r2-48")


async def test_a_merged_run_is_resumed_where_a_shard_stopped_without_paying_again():
    whole = await run("whole")
    shards = [await run("a", TASKS[:6], caps={"calls": 10}), await run("b", TASKS[6:])]
    await aio.merge(shards, log="all")
    status = api.Log("all").status()
    assert (status.state, status.reason) == ("stopped", "a shard was not complete: r1 of a")
    paid, model = count(Path("all"), "calls"), register(ToyModel())
    assert (await aio.resume(log="all", caps=Caps(calls=999))).complete
    assert commitments(Path("all")) == commitments(whole)
    assert paid + len(model.asked) == count(whole, "calls")


async def test_runs_that_overlap_stay_apart_and_a_copy_is_taken_once():
    first, second = await run("a", TASKS[:2]), await run("b", TASKS[1:3])
    Path("later").write_bytes(first.read_bytes())
    await run("later", TASKS[:1])
    merged = await aio.merge([first, second, "later", first.absolute()], log="all")
    assert [len(each) for each in sources(merged)] == [1, 2]
    assert "is taken once" in merged.notes[0]
    assert "both cover" in merged.notes[1]
    again = await aio.merge([second, "all"], log="again")
    assert again.events == merged.events


async def test_runs_with_other_settings_stay_apart():
    merged = await aio.merge([await run("a", TASKS[:1]), await run("b", TASKS[1:2], calls=2)], log="all")
    assert merged.notes == ("r1 of b is not joined with r1 of a: they differ in calls.",)


def test_every_kind_of_run_keeps_its_meaning_under_its_new_name():
    Path("old").write_bytes(FORMAT_1)
    Path("outcomes.csv").write_text("family,task,model,seed,controller,solved\nf,t,m,1,a,1\n")
    api.import_file("outcomes.csv", log="new")
    assert len(api.merge(["new", "old"], log="all").runs) == 6
    assert Path("old").read_bytes() == FORMAT_1
    old, merged = api.Log("old"), api.Log("all")
    assert repr(merged.forks(run="r3")) == repr(old.forks(run="r2")).replace("'r2", "'r3").replace(
        "'r1", "'r2"
    )
    assert merged.sql("SELECT * EXCLUDE run FROM coverage ORDER BY ALL") == old.sql(
        "SELECT * EXCLUDE run FROM coverage ORDER BY ALL"
    )
    history = "SELECT recorded_at, kind FROM events WHERE {} ORDER BY ALL".format
    assert ask(merged.path, history("run != 'r1'")) == ask(old.path, history("true"))


def test_imported_shards_become_one_run(refold):
    for task in "tu":
        rows = "".join(f"{task},{task},m,1,{arm},{int(arm == 'a')}\n" for arm in "ab")
        Path(f"{task}.csv").write_text("family,task,model,seed,controller,solved\n" + rows)
        api.import_file(f"{task}.csv", log=task)
    assert "r1 (import): r1 of t + r1 of u" in refold("merge", "t", "u").stdout
    assert api.Log().compare("a", "b").pairs == 2


async def test_judged_shards_become_one_run_with_the_same_coverage():
    Path("old").write_bytes(FORMAT_1)
    old = api.Log("old")
    started, *events = old.events(run="r4")
    problems = [row["problem"] for row in old.sql("SELECT problem FROM problems")]
    for name, own in {"a": problems[:1], "b": problems[1:]}.items():
        async with open_log(Path(name)) as log:
            for row in old.sql("SELECT text FROM texts") if name == "a" else ():
                log.store(row["text"])
            await log.start_run(started.event, [(at.episode, at.event) for at in events if at.episode in own])
    assert sources(await aio.merge(["a", "b"], log="all")) == [["a r1", "b r1"]]
    coverage = "SELECT * EXCLUDE run FROM coverage ORDER BY ALL"
    assert api.Log("all").sql(coverage) == old.sql(coverage)


def test_a_log_with_doubled_events_is_refused_and_merging_mends_it():
    Path("old").write_bytes(FORMAT_1)
    whole = ask(Path("old"), "FROM episodes ORDER BY ALL"), count(Path("old"), "candidates, texts")
    with duckdb.connect("old") as stock:
        for table in ("stored_events", "stored_texts", "stored_candidates"):
            stock.execute(f"INSERT INTO {table} FROM {table} WHERE seq < 400")
    with pytest.raises(api.RefoldError, match="`refold merge old --log NEW`"):
        api.Log("old").status()
    api.merge("old", log="new")
    assert (ask(Path("new"), "FROM episodes ORDER BY ALL"), count(Path("new"), "candidates, texts")) == whole


@pytest.mark.parametrize(
    ("logs", "out", "cause"),
    [
        (["old"], "old", "the file exists"),
        (["old", "missing"], "new", "no such log"),
        (["old"], "no/folder", "cannot write the log here"),
    ],
)
def test_nothing_is_replaced_or_left_half_written(tmp_path, logs, out, cause):
    Path("old").write_bytes(FORMAT_1)
    with pytest.raises(api.RefoldError, match=cause):
        api.merge(logs, log=out)
    assert [entry.name for entry in tmp_path.iterdir()] == ["old"]
