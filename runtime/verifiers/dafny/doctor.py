"""What `refold doctor` says of Dafny, and its self-test."""

import tomllib
from importlib.resources import files
from pathlib import Path

import anyio
import msgspec

from refold.events.base import Record
from refold.events.checks import Check, Limits, Stage, Task
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text
from refold.runtime.verifiers.dafny.backends import backend_for
from refold.runtime.verifiers.dafny.guards.bugs import still_open
from refold.runtime.verifiers.dafny.options import Options, read_options
from refold.runtime.verifiers.dafny.probe import probe
from refold.runtime.verifiers.dafny.project import CONFIG, Project, projects_above
from refold.runtime.verifiers.dafny.runner import Runner
from refold.runtime.verifiers.dafny.toolchain import Toolchain, find_toolchain
from refold.runtime.verifiers.dafny.verifier import DafnyVerifier

Row = tuple[str, bool, str]

_EXPECTED_Z3 = {True: "4.8.5", False: "4.12.1"}  # for 2.3, and for 4
_OLD_SPELLINGS = {
    "ghost function": "function",
    "ghost predicate": "predicate",
    "greatest predicate": "copredicate",
}


class Case(Record, frozen=True):
    solved: bool
    required: tuple[str, ...]
    task: str
    candidate: str
    since: int = 2


def cases() -> dict[str, Case]:
    text = (files(__package__) / "self_test.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, Case])


async def diagnose(folder: Path | None = None) -> list[Row]:
    """The subject, whether it is found, and the detail of each line."""
    try:
        toolchain = await find_toolchain(_options(folder).solver)
    except RefoldError as error:
        return [("Dafny", False, str(error))]
    expected = _EXPECTED_Z3[toolchain.legacy]
    other = "" if toolchain.z3_version == expected else f"; this Dafny is made for Z3 {expected}"
    left = "; ".join(still_open(toolchain.version))
    return [
        ("Dafny", True, f"Dafny {toolchain.version} at {toolchain.dafny}"),
        ("Z3", True, f"Z3 {toolchain.z3_version} at {toolchain.z3}{other}"),
        (
            "Dafny guards",
            True,
            f"still open: {left}" if left else "every known way to prove `false` is closed",
        ),
    ]


async def self_test(folder: Path | None = None) -> list[Row]:
    """The name of each case, whether it passed, and the detail. RefoldError if there is no Dafny."""
    options = _options(folder)
    toolchain = await find_toolchain(options.solver)
    fault = await probe(Runner(backend_for(toolchain), 1))
    rows = [("reports", not fault, fault or f"{toolchain.name} logs and prints as expected")]
    if fault:
        return rows
    verifier = DafnyVerifier(anyio.CapacityLimiter(1))
    solver = (f"--solver-path={options.solver}",) if options.solver else ()
    try:
        for name, case in cases().items():
            if not (toolchain.legacy and case.since > 2):
                task = Task(
                    name, name, "dafny", _spelled(case.task, toolchain), case.required, options=solver
                )
                check = await verifier.check(task, _spelled(case.candidate, toolchain), Limits())
                rows.append((name, (check.verdict == "solved") == case.solved, _detail(check)))
        if project := _project(folder):
            rows.append(await _loads(verifier, project))
    finally:
        await verifier.aclose()
    return rows


async def _loads(verifier: DafnyVerifier, project: Project) -> Row:
    """Whether Dafny can read the project in refold's copy of it, tried on its shortest file."""
    name = str(project.configs[0])
    if not (sources := [file for file in project.files if file.suffix == ".dfy"]):
        return name, False, "it has no Dafny file"
    file = min(sources, key=lambda file: file.stat().st_size)
    try:
        baseline = await verifier.examine(
            Task(name, name, "dafny", read_text(file), path=str(file)), Limits()
        )
    except RefoldError as error:
        return name, False, str(error)
    fault = baseline.unrepairable if baseline.check.stage <= Stage.SYNTAX else ""
    return name, not fault, fault or f"Dafny reads its {len(sources)} files"


def _project(folder: Path | None) -> Project | None:
    return next(projects_above(folder.resolve() / CONFIG), None) if folder else None


def _options(folder: Path | None) -> Options:
    return read_options((), _project(folder))


def _spelled(text: str, toolchain: Toolchain) -> str:
    for new, old in _OLD_SPELLINGS.items() if toolchain.legacy else ():
        text = text.replace(new, old)
    return text


def _detail(check: Check) -> str:
    errors = (each.message for each in check.diagnostics if each.severity == "error")
    said = next(iter([*check.reasons, *errors]), "")
    return f"{check.verdict}: {said}" if said else check.verdict
