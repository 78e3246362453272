"""What this machine has of the things that refold uses, and getting Lean for it."""

import os
from os import PathLike
from pathlib import Path

from refold.events.base import Record
from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers import sandbox
from refold.runtime.verifiers.dafny import doctor as dafny
from refold.runtime.verifiers.lean.lake import lakefile
from refold.runtime.verifiers.lean.project import Settings
from refold.runtime.verifiers.lean.self_test import is_tested, tested_worker, worker_path
from refold.runtime.verifiers.lean.self_test import self_test as lean_self_test
from refold.runtime.verifiers.lean.toolchain import Toolchain, find_lean, find_toolchain, install_lean

SOUND_KERNEL = (4, 34)  # the first release with no known proof of False
_AWS_CREDENTIALS = (
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
)


class Finding(Record, frozen=True):
    subject: str
    found: bool
    detail: str


async def set_up() -> list[Finding]:
    """Install Lean if there is none, and build and test the worker for it."""
    toolchain = await install_lean(update=True)
    await tested_worker(toolchain)
    return _lean(toolchain)


async def doctor(*, self_test: bool = False, project: str | PathLike[str] | None = None) -> list[Finding]:
    """Say what is found here, or in a project. It calls no provider, and of a setting tells only the name.

    With `self_test`, the findings are honest and wrong proofs, and `found` says that each got its verdict.
    """
    root = Path(project).resolve() if project else None
    if root and not root.is_dir():
        raise RefoldError(f"{root}: no such folder.")
    return await (_self_test(root) if self_test else _diagnose(root))


async def _self_test(root: Path | None) -> list[Finding]:
    findings = await _test_lean(root if root and lakefile(root).exists() else None) if find_lean() else []
    if (await dafny.diagnose(root))[0][1]:
        findings += [
            Finding(f"Dafny: {case}", passed, detail) for case, passed, detail in await dafny.self_test(root)
        ]
    if not findings:
        raise RefoldError("there is no verifier to test. Run `refold setup`.")
    return findings


async def _test_lean(root: Path | None) -> list[Finding]:
    """In a project, the cases import its library, if that is built."""
    setting = await Settings().of(Task("the self-test", "", "lean", "", project=str(root) if root else None))
    own = [
        each for each in setting.folders("LEAN_PATH") if root and each.is_relative_to(root / ".lake/build")
    ]
    imports = sorted(file.stem for folder in own for file in folder.glob("*.olean"))[:1]
    trials = await lean_self_test(setting, imports)
    return [
        Finding(f"Lean {setting.toolchain.version}: {each.name}", each.passed, each.detail) for each in trials
    ]


async def _diagnose(root: Path | None) -> list[Finding]:
    findings = []
    try:
        toolchain = await find_toolchain(root)
        findings += _lean(toolchain)
        if root and (mismatch := toolchain.mismatch(root)):
            findings.append(Finding("Project's Lean", False, mismatch))
    except RefoldError as error:
        findings.append(Finding("Lean", False, str(error)))
    findings += [Finding(*row) for row in await dafny.diagnose(root)]
    return [
        *findings,
        _sandbox(),
        _settings("OpenAI", ("OPENAI_API_KEY", "OPENAI_BASE_URL")),
        _settings("Anthropic", ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")),
        _settings("AWS credentials", _AWS_CREDENTIALS, Path.home() / ".aws" / "credentials"),
        _settings("AWS region", ("AWS_REGION", "AWS_DEFAULT_REGION"), Path.home() / ".aws" / "config"),
    ]


def _lean(toolchain: Toolchain) -> list[Finding]:
    tested = is_tested(toolchain)
    worker = (
        f"built and tested, at {worker_path(toolchain)}"
        if tested
        else "`refold setup` or the first check builds it"
    )
    findings = [
        Finding("Lean", True, f"Lean {toolchain.version} at {toolchain.prefix}"),
        Finding("Lean worker", tested, worker),
    ]
    if toolchain.release < SOUND_KERNEL:
        detail = (
            f"Lean {toolchain.version} has known kernel bugs that prove False; 4.33.1 mends several. "
            "refold refuses the metaprograms and new inductive types that they need in a proof."
        )
        findings.append(Finding("Lean kernel fixes", False, detail))
    return findings


def _sandbox() -> Finding:
    if sandbox.is_waived():
        return Finding("Sandbox", False, f"turned off by --no-sandbox or {sandbox.VARIABLE}")
    obstacle = sandbox.obstacle()
    return Finding(
        "Sandbox", not obstacle, f"only `tactics` may run: {obstacle}" if obstacle else sandbox.MECHANISM
    )


def _settings(subject: str, variables: tuple[str, ...], file: Path | None = None) -> Finding:
    present = [f"{name} is set" for name in variables if os.environ.get(name, "").strip()]
    if file and file.is_file():
        present.append(f"{file} exists")
    return Finding(subject, bool(present), ", ".join(present) or f"set {variables[0]} to use these models")
