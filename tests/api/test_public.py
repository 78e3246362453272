import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from runs import PATIENCE, count
from toy import ToyModel, register, toy_tasks

import refold
from refold.events.repair import EpisodeFinished
from refold.runtime.models.gateway import Gateway

USER_PROGRAM = """
import refold

outcome: refold.Outcome = refold.run("tasks.jsonl", seeds=[1, 2])
selections: int = refold.Log().replay("v,i,c").changed_selections
refold.run("tasks.jsonl", sedes=[1])
refold.Log().compare("a", 2)
"""


@pytest.fixture
def log(tmp_path):
    return refold.Log(tmp_path / "log.duckdb")


async def test_blocking_and_async_calls_agree_inside_a_running_event_loop(log):
    register(ToyModel())
    refold.run(toy_tasks(4), models="toy", log=log.path)
    await refold.aio.run(toy_tasks(4), models="toy", log=str(log.path))
    query = "SELECT task, solved, result FROM episodes ORDER BY task"
    assert log.sql(query, run="r1") == log.sql(query, run="r2")
    assert list(log.frame(query, run="r1").task) == ["t0", "t1", "t2", "t3"]
    assert sum(at.event.solved for at in log.events(EpisodeFinished)) == log.status().solved


@pytest.fixture
def as_at_a_terminal():
    """A process that a script starts in the background inherits an ignored Ctrl-C."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("as_at_a_terminal")
@pytest.mark.parametrize(
    "interrupt",
    [lambda: os.kill(os.getpid(), signal.SIGINT), lambda: signal.raise_signal(signal.SIGINT)],
    ids=["sent to the process", "taken by another thread"],
)
def test_interrupting_a_blocking_run_keeps_the_calls_in_flight(log, interrupt, monkeypatch):
    asked, stopping, stop = [], threading.Event(), Gateway.stop
    monkeypatch.setattr(Gateway, "stop", lambda gateway, reason: (stop(gateway, reason), stopping.set()))

    def slow(request):
        asked.append(request.key)
        if request.brief.j == 1 and request.brief.task.id == "t0":
            interrupt()
        assert stopping.wait(PATIENCE)
        return "```\nqed\n```"

    refold.register_model("slow", slow)
    with pytest.raises(KeyboardInterrupt):
        refold.run(toy_tasks(3), models="slow", calls=40, log=log.path)
    assert 0 < len(asked) == count(log.path, "calls") <= 6
    assert refold.resume(log=log.path).complete
    assert len(asked) == 120


def test_a_users_score_is_recorded_ranked_and_replayed(log):
    register(ToyModel(answer=lambda brief: "errors 1 goals 1 " + "x" * brief.j))
    refold.register_score("size", lambda task, text, check: len(text))
    refold.run(toy_tasks(1), models="toy", scores="size", controllers="long=v,i,size", log=log.path)
    assert log.sql("SELECT list(j ORDER BY size) AS js FROM candidates WHERE committed") == [
        {"js": [2, 4, 6]}
    ]
    assert log.replay("v,i,-size").changed_selections == 3


def test_a_score_that_is_not_finite_stops_the_run_and_loses_no_reply(log):
    model = register(ToyModel(answer=lambda brief: "qed"))
    refold.register_score("odd", lambda task, text, check: float("nan"))
    with pytest.raises(refold.RefoldError, match="'odd' is nan"):
        refold.run(toy_tasks(1), models="toy", scores="odd", log=log.path)
    assert count(log.path, "calls") == len(model.asked) == 2


def test_a_verifier_that_returns_a_message_is_never_read_as_a_solve(log):
    register(ToyModel())
    refold.register_verifier("sloppy", lambda task, text: "error: no")
    with pytest.raises(refold.RefoldError, match="True, False or a Check"):
        refold.run(refold.Task("a", "a", "sloppy", "?"), models="toy", log=log.path)


def test_settings_may_be_what_a_notebook_has_at_hand(log):
    register(ToyModel())
    assert not refold.run(
        toy_tasks(1), models="toy", seeds=range(2), calls=np.int64(2), caps={"calls": 1}, log=log.path
    ).complete
    assert refold.resume(caps={"calls": 4}, log=log.path).complete
    assert log.replay(controllers="branchcredit").episodes == 2


def test_a_value_of_the_wrong_type_never_reaches_the_log(log):
    with pytest.raises(refold.RefoldError, match=r"task 1: Expected `str`, got `int` - at `id`"):
        refold.run(refold.Task(1, "f", "toy", "theorem t\nsorry\n"), log=log.path)
    with pytest.raises(refold.RefoldError, match=r"the problems: .*answer"):
        refold.judge([refold.Problem("p", "Compute 2 + 2.", 4, ("4",))], log=log.path)
    assert not log.path.exists()


def test_a_type_checker_sees_a_users_mistakes_and_nothing_else(tmp_path, pytestconfig):
    (tmp_path / "program.py").write_text(USER_PROGRAM)
    # In the project's folder and with its settings, so that what `make lint` has cached serves.
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "program.py"]
    said = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error:" in line] == ["6", "7"], said


def test_the_command_line_starts_without_the_heavy_libraries():
    program = "import sys; from refold.cli.main import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-P", "-c", program], capture_output=True, text=True
    ).stdout.split()
    assert "cyclopts" in loaded
    assert not {"duckdb", "numpy", "scipy", "openai", "aioboto3", "matplotlib"} & set(loaded)
