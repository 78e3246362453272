"""Finding Dafny and the Z3 that it will run, and what they may read."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from refold.events.base import Record
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.verifiers.process import run
from refold.runtime.verifiers.sandbox import Access

_INSTALL = "Install Dafny 4.9 or later (or Debian's `dafny`), or set REFOLD_DAFNY to its path."
_SANDBOXED = "If it runs outside the sandbox, name the program itself in REFOLD_DAFNY, and not a script."
_Z3_INSTALL = {
    True: "Install refold's `dafny` extra, or set REFOLD_Z3 to its path.",
    False: "Dafny's release archive has one. Put Z3 4.12.1 on PATH, or set REFOLD_Z3 to its path.",
}
_SHIPPED_Z3 = ("z3/bin/z3-4.12.1", "z3/bin/z3*")  # Dafny 4.9 to 4.11 take the first, if it is there
# Not all of /proc, which has refold's environment. So a script must start .NET with `exec`, to be /proc/self.
_RUNTIMES = ("/usr", "/etc/mono", "/etc/dotnet", "/etc/alternatives", "/etc/ssl/openssl.cnf")
_DOTNET_SETTINGS = ("DOTNET_ROLL_FORWARD", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT")
_MAX_SCRIPT_BYTES = 16_384

_versions: dict[tuple[Path, int], str] = {}


class Toolchain(Record, frozen=True):
    dafny: Path
    version: str
    z3: Path
    z3_version: str

    @property
    def legacy(self) -> bool:
        return self.version.startswith("2.")

    @property
    def name(self) -> str:
        return f"Dafny {self.version} with Z3 {self.z3_version}"

    @property
    def readable(self) -> list[Path]:
        return [*_installation(self.dafny), *_installation(self.z3)]


def environment() -> dict[str, str]:
    """Without the first setting, a killed Dafny leaves pipes in the temporary folder."""
    own = {name: os.environ[name] for name in _DOTNET_SETTINGS if name in os.environ}
    return {"DOTNET_EnableDiagnostics": "0", **own}


async def find_toolchain(solver: Path | None = None) -> Toolchain:
    """The Dafny that checks would use, with a project's own `solver` if it has one."""
    dafny = _program("REFOLD_DAFNY") or _on_path("dafny")
    if dafny is None:
        raise RefoldError(f"Dafny is not installed. {_INSTALL}")
    version = await _version(dafny, "Dafny", "--version", "/version")
    release = tuple(int(number) for number in version.split(".")[:2])
    if release != (2, 3) and release < (4, 9):
        raise RefoldError(f"{dafny}: Dafny {version} is not supported. {_INSTALL}")
    legacy = release == (2, 3)
    z3 = (
        solver or _program("REFOLD_Z3") or (_beside_python() if legacy else _shipped(dafny)) or _on_path("z3")
    )
    if z3 is None:
        raise RefoldError(f"Dafny {version} needs Z3. {_Z3_INSTALL[legacy]}")
    if not z3.is_file():
        raise RefoldError(f"{z3}: no such program, though `solver-path` names it.")
    return Toolchain(dafny, version, z3, await _version(z3, "Z3", "--version"))


def _on_path(name: str, path: str | None = None) -> Path | None:
    found = shutil.which(name, path=path)
    return Path(found).absolute() if found else None


def _program(variable: str) -> Path | None:
    setting = os.environ.get(variable)
    if setting and not _on_path(setting):
        raise RefoldError(f"{variable} is {setting}, which is not a program. Correct it or unset it.")
    return _on_path(setting) if setting else None


def _beside_python() -> Path | None:
    """Where the z3-solver wheel puts its program."""
    return _on_path("z3", os.pathsep.join([sysconfig.get_path("scripts"), str(Path(sys.executable).parent)]))


def _shipped(dafny: Path) -> Path | None:
    folders = [place.parent for place in _started_by(dafny)]
    found = (z3 for pattern in _SHIPPED_Z3 for folder in folders for z3 in sorted(folder.glob(pattern)))
    return next(found, None)


def _started_by(program: Path) -> list[Path]:
    """The program, and if it is a script, the files that it names."""
    program = program.resolve()
    with program.open("rb") as file:
        head = file.read(_MAX_SCRIPT_BYTES)
    named = re.findall(rb"(?<![\w}])/[\w./+@-]+", head) if head.startswith(b"#!") else []
    return [program, *(Path(os.fsdecode(name)).resolve() for name in named if os.path.isfile(name))]  # noqa: PTH113


def _installation(program: Path) -> Iterator[Path]:
    """The folders of a program and of its runtime, but never a whole home folder."""
    yield from map(Path, _RUNTIMES)
    yield Path(os.environ.get("DOTNET_ROOT") or Path.home() / ".dotnet")
    for file in (*_started_by(program), *filter(None, [_on_path("dotnet")])):
        folder = file.resolve().parent
        yield file if Path.home().is_relative_to(folder) or folder.parts[1] in ("etc", "dev") else folder


async def _version(program: Path, name: str, *flags: str) -> str:
    key = program.resolve(), program.stat().st_mtime_ns
    said = []
    for flag in flags if key not in _versions else ():
        access = Access(read=list(_installation(program)))
        finished = await run([program, flag], Limits(), env=environment(), access=access)
        if match := re.search(r"^(?:Dafny |Z3 version )?(\d+\.\d+\.\d+)", finished.output, re.MULTILINE):
            _versions[key] = match.group(1)
            break
        said.append(finished.cause)
    if key not in _versions:
        raise RefoldError(f"{program}: not {name}, or it does not start ({said[0][:200]}). {_SANDBOXED}")
    return _versions[key]
