"""Many small theorems, one proof each, through each interface, in CPU seconds over all processes.

Start-up and the audit are included. An HTTP client's own time is not. Every side has one worker.
The sides take turns of a few seconds, since a shared machine's speed drifts by more than they differ.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from lean_candidates import toolchain
from measuring import REFOLD, Row, print_rows, read_options
from servers import Launch, ask, is_rewarded, refold_server, running, tree_cpu_seconds
from small_theorems import HEADER, Theorem, draw

from refold.runtime.verifiers.lean.toolchain import Toolchain

THEOREMS = int(os.environ.get("THEOREMS", 2000))
SEED = int(os.environ.get("SEED", 2027))
BATCH = 8  # as Kimina's client sends them
TURN_SECONDS = 4.0
TARGET = round(1 / 1.15, 2)
INTERACT = Path(__file__).with_name("peers") / "lean_interact_theorems.py"
KIMINA = INTERACT.with_name("kimina_server.py")
PROGRAM = Path(__file__).with_name("one_call_each.py")

Timed = tuple[list[bool], float]


def printed(folder: Path, *command: object) -> tuple[object, float]:
    out, errors = folder / "out.json", folder / "errors.txt"
    with out.open("wb") as stdout, errors.open("wb") as stderr:
        child = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=stdout, stderr=stderr)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if not out.stat().st_size:
        raise RuntimeError(errors.read_text())
    return json.loads(out.read_bytes()), usage.ru_utime + usage.ru_stime


def in_turns(sides: Iterable[Callable[[], float]]) -> list[float]:
    """Each side starts one program. All but one of these are stopped at any time, with their children."""

    def resume(process: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            process.resume()

    earlier = set(psutil.Process().children())
    with ThreadPoolExecutor(32) as threads:
        running = list(map(threads.submit, sides))
        while wait(running, 0.1).not_done:
            for turn in (programs := set(psutil.Process().children()) - earlier):
                with ExitStack() as stopped:
                    for program in programs - {turn}:
                        with suppress(psutil.NoSuchProcess):
                            for process in (program, *program.children(recursive=True)):
                                stopped.callback(resume, process)
                                process.suspend()
                    wait(running, TURN_SECONDS)
    return [each.result() for each in running]


def write_rows(folder: Path, theorems: Sequence[Theorem], *, tasks: bool) -> Path:
    rows = [{"id": each.name, "code": each.code, "task": each.task if tasks else None} for each in theorems]
    (folder / "rows.json").write_text(json.dumps(rows))
    return folder / "rows.json"


def by_command(folder: Path, theorems: Sequence[Theorem], *, tasks: bool) -> Timed:
    rows = write_rows(folder, theorems, tasks=tasks)
    results, seconds = printed(folder, *REFOLD, "check", rows, "--workers", 1, "--json")
    return [each["verdict"] == "solved" for each in results], seconds


def by_python(folder: Path, theorems: Sequence[Theorem]) -> Timed:
    return printed(folder, sys.executable, "-P", PROGRAM, write_rows(folder, theorems, tasks=False))


def by_http(folder: Path, theorems: Sequence[Theorem], launch: Launch) -> Timed:
    async def work() -> Timed:
        snippets, passed = [{"id": each.name, "code": each.code} for each in theorems], []
        async with running(launch, folder) as (server, session):
            for start in range(0, len(snippets), BATCH):
                passed += map(is_rewarded, await ask(session, snippets[start : start + BATCH], 60))
            return passed, tree_cpu_seconds(server)

    return asyncio.run(work())


def lean_interact(
    folder: Path, theorems: Sequence[Theorem], options: argparse.Namespace, lean: Toolchain
) -> Timed:
    (folder / "texts.json").write_text(json.dumps([HEADER, [each.code for each in theorems]]))
    lake = lean.program("lake")
    found, _ = printed(folder, options.peers, INTERACT, options.interact_repl, lake, "texts.json")
    return found["passed"], found["seconds"]


def kimina_server(options: argparse.Namespace, lean: Toolchain) -> Launch:
    settings = {
        "HOST": "127.0.0.1",
        "REPL_PATH": options.repl,
        "PROJECT_DIR": options.repl.parents[3],
        "MAX_REPLS": 1,
        "MAX_REPL_MEM": "64G",  # of address space, most of which Lean only reserves
        "LOG_LEVEL": "ERROR",
        "ENVIRONMENT": "dev",  # in production it sends its log to a cloud
    }
    environment = os.environ | {
        "PATH": f"{lean.program('lake').parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": f"{options.kimina}{os.pathsep}{options.kimina / 'client'}",
        **{f"LEAN_SERVER_{name}": str(value) for name, value in settings.items()},
    }
    return lambda port: ([options.peers, KIMINA], environment | {"LEAN_SERVER_PORT": str(port)})


def measure(options: argparse.Namespace) -> list[Row]:
    theorems, lean = draw(THEOREMS, SEED), toolchain()

    def seconds(name: str, side: Callable[[Path], Timed]) -> float:
        with TemporaryDirectory() as folder:
            passed, spent = side(Path(folder))
        if passed != [each.is_true for each in theorems]:
            raise RuntimeError(f"{name} gave a wrong verdict")
        print(f"{name}: {spent:.1f} CPU-s", file=sys.stderr)
        return spent

    peers: dict[str, Callable[[Path], Timed]] = {}
    if options.peers and options.interact_repl:
        peers["LeanInteract"] = lambda folder: lean_interact(folder, theorems, options, lean)
    if options.peers and options.kimina and options.repl:
        peers["the Kimina server"] = lambda folder: by_http(folder, theorems, kimina_server(options, lean))
    if not peers:
        return []
    sides: dict[str, Callable[[Path], Timed]] = {
        "`refold check ROWS`": lambda folder: by_command(folder, theorems, tasks=False),
        "`refold.check`, a call each": lambda folder: by_python(folder, theorems),
        "`refold serve`": lambda folder: by_http(folder, theorems, refold_server("--workers", 1)),
        "`refold check ROWS`, each with its task": lambda folder: by_command(folder, theorems, tasks=True),
    }
    timed = in_turns(partial(seconds, name, side) for name, side in (peers | sides).items())
    spent = dict(zip(peers | sides, timed, strict=True))
    return [
        Row(f"{name}: {THEOREMS:,} small theorems", peer, spent[name], spent[peer], "CPU-s", TARGET)
        for name in sides
        for peer in peers
    ]


if __name__ == "__main__":
    print_rows(measure(read_options()))
