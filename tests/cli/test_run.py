import json
import random
import shutil
import signal
import time
import tomllib
from functools import partial
from pathlib import Path

import duckdb
import pytest
from commands import refold_in_process  # noqa: F401
from loopback import Loopback, Say
from runs import ALL_FOUR, PATIENCE, ask, commitments, count, finish, start_toy, wait_for, write_toy_tasks
from toy import ToyModel, register

from refold.cli.main import main

RUN = ["run", "tasks.jsonl", "--model", "toy", *(word for arm in ALL_FOUR for word in ("--controller", arm))]
HOSTED = ["run", "tasks.jsonl", "--model", "bedrock/any"]
FRAMES = Path(__file__).parents[2] / "examples" / "experiments"
PAPER = {  # families, and episodes for each controller
    "mechanism": (12, 144),
    "harder-lean": (12, 48),
    "near-ceiling-lean": (12, 72),
    "external-lean": (12, 96),
    "dafny-arithmetic": (12, 48),
    "dafny-invariants": (12, 48),
    "natural": (27, 27),
    "mathlib-30": (30, 60),
}


@pytest.fixture
def log(tmp_path):
    register(ToyModel())
    write_toy_tasks(tmp_path, 40)
    return tmp_path / "refold.duckdb"


@pytest.fixture
def allow(tmp_path_factory, monkeypatch):
    """Set how many calls each process gets answered; until then, all."""
    gate = tmp_path_factory.mktemp("gate") / "gate"
    gate.write_bytes(bytes(10_000))
    monkeypatch.setenv("TOY_GATE", str(gate))
    return lambda calls=10_000: gate.write_bytes(bytes(calls))


def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(log, tmp_path, allow, refold):
    refold(*RUN, "--log", "unbroken.duckdb")
    rng, events = random.Random(1), 0
    allow(count(tmp_path / "unbroken.duckdb", "calls") // 4)
    for command in (RUN, ["resume"], ["resume"]):
        with start_toy(tmp_path, *command, "--in-flight", 8, env={"TOY_SECONDS": "0.1"}) as process:
            wait_for(log, "events", events + 1)
            time.sleep(rng.random() / 2)
            events = count(log, "events")
            process.kill()
        assert count(log, "events") >= events
        events = count(log, "events")
    assert refold("status", "--json").json["state"] == "killed"
    refold("resume")
    assert commitments(log) == commitments(tmp_path / "unbroken.duckdb")
    assert ask(log, "SELECT count(*) = count(DISTINCT request) FROM calls") == [(True,)]


def test_other_processes_read_a_live_run_and_ctrl_c_says_how_to_go_on(log, tmp_path, refold, allow):
    allow(0)
    with start_toy(tmp_path, *RUN, "--in-flight", 4) as process:
        wait_for(log, "episodes")
        allow(5)
        wait_for(log, "calls", 5)
        status = refold("status", "--json", env={}).json
        assert (status["state"], status["planned"]) == ("running", 160)
        with duckdb.connect(tmp_path / "refold.duckdb.live" / "log.duckdb", read_only=True) as stock:
            assert stock.execute("SELECT count(*) FROM calls").fetchall() == [(5,)]
            allow(6)
            wait_for(log, "calls", 6)
            assert stock.execute("SELECT count(*) FROM calls").fetchall() == [(6,)]
        assert "another refold is writing" in refold(*RUN, status=2).stderr
        process.send_signal(signal.SIGINT)
        assert any("Stopping once" in line for line in process.stderr)
        allow()
        assert "refold resume --run r1" in finish(process, 1)[1]
    assert refold("status", "--json").json["state"] == "stopped"
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["refold.duckdb", "tasks.jsonl"]
    done = refold("resume", "--json").json
    assert (done["state"], done["finished"], done["calls_charged"]) == ("complete", 160, 960)


def test_calls_that_a_kill_cuts_off_count_against_the_caps_on_tokens_but_not_on_calls(
    log, tmp_path, refold, monkeypatch
):
    def kill_on_the_second(asked):
        if asked.number == 1:
            process.kill()
        return Say("qed", after=PATIENCE if asked.number < 2 else 0)

    write_toy_tasks(tmp_path, 1)
    with Loopback(kill_on_the_second).patch(monkeypatch) as server:
        process = start_toy(tmp_path, *HOSTED, "--max-calls", 6)
        finish(process, -signal.SIGKILL)
        ((lost, tokens),) = ask(log, "SELECT count(*), sum(tokens) FROM presumed_costs")
        capped = refold("resume", "--max-tokens", tokens, status=1)
        assert lost == len(server.asked) == 2
        assert f"up to {tokens:,} tokens" in capped.stdout
        assert "tokens is reached" in capped.stderr
        refold("resume", "--max-tokens", 3 * tokens)
    assert count(log, "calls") == 6


def test_a_closing_terminal_loses_no_call_in_flight(log, tmp_path):
    def hang_up_twice(asked):
        if asked.number == 1:
            process.stderr.close()
            for _ in range(2):
                process.send_signal(signal.SIGHUP)
                time.sleep(0.2)
        return Say("qed", after=0.5)

    write_toy_tasks(tmp_path, 1)
    as_at_a_terminal = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with (
        Loopback(hang_up_twice) as server,
        start_toy(tmp_path, *HOSTED, env=server.env, preexec_fn=as_at_a_terminal) as process,
    ):
        assert process.wait(PATIENCE) == 1
    assert count(log, "calls") == len(server.asked) < 6


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (["--seed", str(2**63)], "seeds"),
        (["--output-tokens", str(2**63)], "max_tokens"),
        (["--in-flight", "0"], "--in-flight must be at least 1"),
        (["--controller", "-e,v"], "does not start with v,i"),
        (["--name", "\udcff"], "not UTF-8"),
    ],
)
def test_an_odd_option_gets_a_short_error(log, refold, option, cause):
    assert cause in refold("run", "tasks.jsonl", *option, status=2).stderr
    assert not log.exists()


def test_a_cap_ends_the_run_with_status_1_and_says_how_to_go_on(log, refold):
    printed = refold(*RUN, "--max-calls", 7, status=1)
    assert "stopped" in printed.stdout
    assert "refold resume" in printed.stderr
    assert count(log, "calls") == 7


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_an_experiment_file_as_other_systems_save_it_reads_like_a_clean_one(log, tmp_path, refold, ending):
    lines = ['Tasks = "../tasks.jsonl"', "", 'MODELS = ["toy"]', 'Stop = "Solved"', "[Caps]", "Calls = 999"]
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans" / "night.TOML").write_bytes(ending.join(lines).encode("utf-8-sig"))
    refold("run", "plans/night.TOML", "--calls", 4)
    assert ask(log, "SELECT settings->>'stop', settings->>'calls' FROM runs") == [("solved", "4")]
    assert count(log, "episodes") == 40


def test_a_model_given_in_place_of_the_files_drops_their_options(log, tmp_path, refold):
    lines = [
        'tasks = "tasks.jsonl"',
        'models = ["toy", "openai/big"]',
        'options."openai/big".concurrency = 2',
    ]
    (tmp_path / "night.toml").write_text("\n".join(lines))
    refold("run", "night.toml", "--model", "toy", "--calls", 1)
    assert ask(log, "SELECT DISTINCT model FROM episodes") == [("toy",)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('tasks = "tasks.jsonl"\nmodle = "toy"', "modle"),
        ('tasks = "tasks.jsonl"\ncalls = "six"', "calls"),
        ('tasks = "tasks.jsonl"\n[weights]\nprogress = nan', "progress"),
        ("tasks = [\n", "bad.toml"),
        ('tasks =\xa0"tasks.jsonl"', "no-break spaces"),
        ("calls = 2", "names no tasks"),
    ],
)
def test_a_bad_experiment_file_gets_a_short_error(log, tmp_path, refold, text, cause):
    (tmp_path / "bad.toml").write_text(text, encoding="utf-8")
    err = refold("run", "bad.toml", status=2).stderr
    assert cause in err
    assert len(err.splitlines()) == 1
    assert not log.exists()


@pytest.mark.parametrize("command", [["status"], ["resume"], ["sql", "FROM runs"]])
def test_a_missing_log_is_named_and_not_made(tmp_path, refold, command):
    assert "nowhere.duckdb: no such log" in refold(*command, "--log", "nowhere.duckdb", status=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("frame", sorted(FRAMES.glob("*.toml")), ids=lambda frame: frame.stem)
def test_the_example_frames_plan_the_papers_episodes_and_a_dry_run_writes_nothing(tmp_path, refold, frame):
    families, episodes = PAPER[frame.stem]
    stated = tomllib.loads(frame.read_text())
    write_toy_tasks(tmp_path, families)
    rows = (tmp_path / "tasks.jsonl").read_text().replace('"toy"', '"lean"')
    (tmp_path / stated["tasks"][0]).write_text(rows)
    plan = refold("run", shutil.copy(frame, tmp_path), "--dry-run", "--json").json
    assert plan["episodes"] == episodes * len(stated["controllers"])
    assert plan["calls"] == stated["caps"]["calls"]
    assert not (tmp_path / "refold.duckdb").exists()


def test_watch_follows_a_live_run_to_its_end(log, tmp_path, allow, monkeypatch, capsys):
    def let_it_finish(_):
        allow()
        finish(running)

    allow(30)
    running = start_toy(tmp_path, "run", "tasks.jsonl", "--model", "toy")
    wait_for(log, "calls", 30)
    monkeypatch.setattr("refold.analysis.status.sleep", let_it_finish)
    assert main(["status", "--watch", "--json", "--log", str(log)]) == 0
    first, last = map(json.loads, capsys.readouterr().out.splitlines())
    assert (first["state"], first["calls_paid"], last["state"], last["finished"]) == (
        "running",
        30,
        "complete",
        40,
    )


def test_resume_widens_a_run_and_compare_says_how_many_families_it_would_take(log, tmp_path, refold):
    def printed(*arguments):
        return refold(*arguments, "--json").json

    write_toy_tasks(tmp_path, 2)
    printed("run", "tasks.jsonl", "--model", "toy", "--calls", "2")
    write_toy_tasks(tmp_path, 3)
    wider = printed("resume", "--tasks", "tasks.jsonl", "--seed", "43", "--controller", "sampling")
    assert (wider["run"], wider["finished"], wider["calls_paid"]) == ("r1", 12, 24)
    for asked, differences in (([], [2, 5, 10, 20]), (["3", "7"], [3, 7])):
        found = printed("compare", "branchcredit", "sampling", "--power", *asked)
        assert [each["difference"] for each in found["power"]] == differences
