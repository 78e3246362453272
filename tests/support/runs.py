"""Short ways to run toy experiments and to ask the log about them."""

import os
import subprocess
import sys
import time
from pathlib import Path

import anyio
import msgspec
import toy

from refold.events.errors import RefoldError
from refold.events.reader import open_reader
from refold.runtime.experiments.file import stated_experiment
from refold.runtime.experiments.starting import run_experiment
from refold.runtime.runs.execution import Facilities

PATIENCE = 300  # seconds that a test waits for what must happen; only a hang ever uses them up
COUPLED = ["branchcredit", "creditfree", "promoted"]
ALL_FOUR = [*COUPLED, "verifierguided"]


async def run_toy(log, tasks, model=None, facilities=Facilities(), **design):
    model = toy.register(model or toy.ToyModel())
    return await run_experiment(stated_experiment(tasks, {"models": model.name, **design}), log, facilities)


def ask(log, query):
    with open_reader(log) as reader:
        return reader.connection.execute(query).fetchall()


def count(log, rows):
    return ask(log, f"SELECT count(*) FROM {rows}")[0][0]


def commitments(log, where="true"):
    """Every decision with all that it was made from, in a form that two logs can be compared by."""
    return ask(
        log,
        f"""SELECT task, seed, controller, round, winner, adopted, pool, rounds.calls, solved, result
            FROM rounds JOIN episodes USING (run, episode) WHERE {where}
            ORDER BY task, seed, controller, round""",
    )


def write_toy_tasks(folder, number):
    rows = [
        {"id": t.id, "family": t.family, "language": "toy", "text": t.text} for t in toy.toy_tasks(number)
    ]
    (folder / "tasks.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(rows))


def start_toy(folder, *arguments, env=None, **options):
    """The real command in a process of its own, with the toy language and model."""
    command = [sys.executable, Path(toy.__file__), *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, env=os.environ | (env or {}), **pipes, **options)


def finish(process, status=0):
    out, err = process.communicate(timeout=PATIENCE)
    assert "Traceback" not in err, err
    assert process.returncode == status, out + err
    return out, err


async def until(condition):
    with anyio.fail_after(PATIENCE):
        while not condition():
            await anyio.sleep(0.01)


def wait_for(log, rows, least=1):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            if count(log, rows) >= least:
                return
        except RefoldError:
            pass  # the log is not there yet
        time.sleep(0.05)
    raise AssertionError(f"{log} never had {least} of {rows}")
