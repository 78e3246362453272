"""Honest and wrong proofs, run on the user's own Lean. No toolchain gives a verdict before it passes some."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

import anyio

from refold.events.base import Record
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.verifiers.lean.building import BuildFailed, build_program, program_path
from refold.runtime.verifiers.lean.checking import Subject
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.text.header import read_header
from refold.runtime.verifiers.lean.toolchain import Toolchain
from refold.runtime.verifiers.lean.workers import Workers

OLDEST = (4, 9)
SOURCES = Path(__file__).resolve().parent / "Worker"
# Each comes after those that it imports.
MODULES = (
    *("Compat", "Terms", "Compare", "Replay", "Protocol", "Commands", "Guard", "Goals", "Doubts", "Examples"),
    *("Step", "File", "Audit", "Survey", "Export", "Interface", "Attempt", "Protected", "Holes"),
    *("Alignment", "Main"),
)


class Trial(Record, frozen=True):
    name: str
    passed: bool
    detail: str


def worker_path(toolchain: Toolchain) -> Path:
    return program_path(toolchain, SOURCES, MODULES)


def is_tested(toolchain: Toolchain) -> bool:
    return worker_path(toolchain).with_suffix(".passed").exists()


async def built_worker(toolchain: Toolchain) -> Path:
    if toolchain.release < OLDEST:
        raise RefoldError(f"Lean {toolchain.version} is too old: refold needs 4.9 or later.")
    try:
        return await build_program(toolchain, SOURCES, MODULES)
    except BuildFailed as error:
        raise RefoldError(
            f"refold's checker does not build on Lean {toolchain.version}, so it can give no verdict: {error}"
        ) from None


async def tested_worker(toolchain: Toolchain) -> Path:
    """The worker's executable. The first call for a toolchain builds it, and runs the quick cases."""
    worker = await built_worker(toolchain)
    if not is_tested(toolchain):
        trials = await self_test(Setting(toolchain), quick=True)
        if failed := next((trial for trial in trials if not trial.passed), None):
            raise RefoldError(
                f"Lean {toolchain.version} fails refold's self-test, so it can give no verdict. "
                f"On {failed.name}: {failed.detail}. `refold doctor --self-test` shows every case."
            )
        worker.with_suffix(".passed").touch()
    return worker


async def self_test(setting: Setting, imports: Sequence[str] = (), *, quick: bool = False) -> list[Trial]:
    """Each case edits one task, which imports these modules. Most wrong ones go past the guard."""
    stated = tomllib.loads((SOURCES.parent / "self_test.toml").read_text(encoding="utf-8"))
    workers = Workers(await built_worker(setting.toolchain), anyio.CapacityLimiter(1))

    async def was_proved() -> bool:
        return False

    trials = []
    try:
        for case in stated["cases"]:
            if (quick and not case.get("quick")) or setting.toolchain.release < tuple(case.get("since", ())):
                continue
            task = case.get("header", "".join(f"import {module}\n" for module in imports)) + stated["task"]
            candidate = task.replace("sorry -- to prove", case["proof"])
            for old, new in case.get("edits", ()):
                candidate = candidate.replace(old, new, 1)
            subject = Subject("the self-test", task, read_header(task), setting, Limits(), workers)
            check = await subject.check(
                ("SelfTest.bound",), candidate, case.get("guard", "proofs"), was_proved
            )
            detail = ", ".join((check.verdict, *check.reasons, *(d.message for d in check.diagnostics[:1])))
            trials.append(Trial(case["name"], check.verdict == case["verdict"], detail.splitlines()[0]))
    finally:
        with anyio.CancelScope(shield=True):
            await workers.aclose()
    return trials
