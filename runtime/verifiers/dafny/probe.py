"""The quick form of the self-test: before any verdict, a release must report as refold expects."""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from refold.events.base import digest
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.files.text import cache_folder
from refold.runtime.verifiers.dafny.attribution import unlogged
from refold.runtime.verifiers.dafny.integrity import review
from refold.runtime.verifiers.dafny.program import read
from refold.runtime.verifiers.dafny.runner import Runner
from refold.runtime.verifiers.dafny.session import Session, Text, remembered_reports
from refold.runtime.verifiers.dafny.workspace import LONE_FILE, Workspace

PROBE = (files(__package__) / "Probe.dfy").read_text(encoding="utf-8")


async def require_sound_reports(runner: Runner) -> None:
    """It costs two runs, so a pass is remembered for this Dafny and this Z3."""
    toolchain = runner.backend.toolchain
    built = str(toolchain.dafny.stat().st_mtime_ns)
    passed = cache_folder() / "dafny" / digest(repr(toolchain), built, PROBE)
    if passed.exists():
        return
    if fault := await probe(runner):
        raise RefoldError(
            f"{toolchain.name} at {toolchain.dafny} fails refold's self-test: {fault}. "
            "Use Dafny 4.9 to 4.11 or 2.3, and see `refold doctor --self-test`."
        )
    with suppress(OSError):
        passed.parent.mkdir(parents=True, exist_ok=True)
        passed.touch()


async def probe(runner: Runner) -> str:
    """What is wrong with its reports on one right method and one wrong one; empty if nothing."""
    program = read(PROBE)
    session = Session(runner, remembered_reports(), Workspace(Path("/", LONE_FILE)), Limits())
    report, _ = await session.verify(Text(program), warm=False)
    if report.stopped:
        return report.fault or report.problems[0].message
    failed = {outcome.member for outcome in report.outcomes or () if outcome.result != "correct"}
    if any(unlogged(report, program, program.callables.values())) or failed != {"Cell.Reset"}:
        return "its log does not tell a right method from a wrong one"
    if {(problem.member, bool(problem.related)) for problem in report.problems} != {("Cell.Reset", True)}:
        return "its errors are not placed as expected"
    printed = review(program, read(report.printed or "", printed=True))
    if printed.reasons or printed.edited:
        return "its print of a program is not that program"
    code = (await session.resolve("code", Text(program))).printed or ""
    return "" if "hide(true)" in code and "ensures" not in code else "its ghost-free print is not as expected"
