"""What this machine has of the things that refold uses, and getting Lean for it."""

import os
from pathlib import Path

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.runtime.verifiers.dafny.toolchain import find_toolchain as find_dafny
from refold.runtime.verifiers.lean.building import BuildFailed, build_worker, known_failure, worker_path
from refold.runtime.verifiers.lean.toolchain import Toolchain, find_toolchain, install_lean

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
    """Install Lean if there is none, and build the worker for it."""
    toolchain = await install_lean()
    try:
        await build_worker(toolchain)
    except BuildFailed as error:
        return [_lean(toolchain), _worker(toolchain, str(error))]
    return [_lean(toolchain), _worker(toolchain)]


async def diagnose() -> list[Finding]:
    """Changes nothing and calls no provider. Of a setting it tells the name, never the value."""
    findings = []
    try:
        toolchain = await find_toolchain()
        findings += [_lean(toolchain), _worker(toolchain)]
    except RefoldError as error:
        findings.append(Finding("Lean", False, str(error)))
    try:
        dafny = await find_dafny()
        findings.append(Finding("Dafny", True, f"{dafny.name} at {dafny.dafny}"))
    except RefoldError as error:
        findings.append(Finding("Dafny", False, str(error)))
    return [
        *findings,
        _settings("OpenAI", ("OPENAI_API_KEY", "OPENAI_BASE_URL")),
        _settings("AWS credentials", _AWS_CREDENTIALS, Path.home() / ".aws" / "credentials"),
        _settings("AWS region", ("AWS_REGION", "AWS_DEFAULT_REGION"), Path.home() / ".aws" / "config"),
    ]


def _lean(toolchain: Toolchain) -> Finding:
    return Finding("Lean", True, f"Lean {toolchain.version} at {toolchain.prefix}")


def _worker(toolchain: Toolchain, failure: str = "") -> Finding:
    if worker_path(toolchain).exists():
        return Finding("Lean worker", True, f"built, at {worker_path(toolchain)}")
    if failure := failure or known_failure(toolchain):
        return Finding("Lean worker", False, f"does not build, so checks go through plain `lean`: {failure}")
    return Finding("Lean worker", False, "not built yet; `refold setup` or the first check builds it")


def _settings(subject: str, variables: tuple[str, ...], file: Path | None = None) -> Finding:
    present = [f"{name} is set" for name in variables if os.environ.get(name, "").strip()]
    if file and file.is_file():
        present.append(f"{file} exists")
    return Finding(subject, bool(present), ", ".join(present) or f"set {variables[0]} to use these models")
