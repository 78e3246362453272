"""Finding Dafny and Z3, and the command line of each version."""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from refold.events.base import Record
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.verifiers.process import run

MAX_ERRORS = 20  # per member; Dafny's own limit of 5 hides most refuted invariants
_INSTALL = "Install Dafny 4.9 or later (or Debian's `dafny`), or set REFOLD_DAFNY to its path."
_Z3_INSTALL = "Install refold's `dafny` extra, or set REFOLD_Z3 to its path."


class Toolchain(Record, frozen=True):
    dafny: Path
    version: str
    z3: Path | None  # None: the one that Dafny 4 ships
    z3_version: str = ""

    @property
    def legacy(self) -> bool:
        return self.version.startswith("2.")

    @property
    def name(self) -> str:
        return f"Dafny {self.version}" + (f" with Z3 {self.z3_version}" if self.z3 else "")

    @property
    def server(self) -> list[str] | None:
        """The command of Dafny 2.3's editor server, if it is installed."""
        mono, found = shutil.which("mono"), self.installed("DafnyServer.exe")
        return [mono, str(found)] if self.legacy and mono and found else None

    def installed(self, name: str) -> Path | None:
        """A file that comes with Dafny 2.3."""
        folder = self.dafny.resolve().parent
        places = (folder / name, folder.parent / "lib" / "dafny" / name)
        return next((place for place in places if place.is_file()), None)

    def options(self, seconds: int) -> list[str]:
        if self.legacy:
            # Only the trace tells of a member that the solver gave up on: the summary may count no error.
            reporting = ["/nologo", "/errorTrace:0", "/tracePOs", f"/errorLimit:{MAX_ERRORS}"]
            return ["/compile:0", *reporting, f"/timeLimit:{seconds}", f"/z3exe:{self.z3}"]
        reporting = ["--allow-warnings", "--show-snippets=false", f"--error-limit={MAX_ERRORS}"]
        solver = [f"--solver-path={self.z3}"] if self.z3 else []
        return ["verify", *reporting, "--cores=1", f"--verification-time-limit={seconds}", *solver]


async def find_toolchain() -> Toolchain:
    """The Dafny that checks would use. RefoldError says what is missing."""
    dafny = _program("REFOLD_DAFNY") or _on_path("dafny")
    if dafny is None:
        raise RefoldError(f"Dafny is not installed. {_INSTALL}")
    version = await _version(dafny, "--version") or await _version(dafny, "/version")
    release = tuple(int(number) for number in version.split(".")[:2] if number)
    if release != (2, 3) and release < (4, 9):
        raise RefoldError(
            f"{dafny}: {f'Dafny {version} is not supported' if version else 'not Dafny'}. {_INSTALL}"
        )
    z3 = _program("REFOLD_Z3")
    if z3 is None and release == (2, 3):
        z3 = _beside_python() or _on_path("z3")
        if z3 is None:
            raise RefoldError(f"Dafny {version} needs Z3. {_Z3_INSTALL}")
    z3_version = await _version(z3, "--version") if z3 else ""
    if z3 and not z3_version:
        raise RefoldError(f"{z3}: not Z3. {_Z3_INSTALL}")
    return Toolchain(dafny, version, z3, z3_version)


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


async def _version(program: Path, flag: str) -> str:
    finished = await run([program, flag], Limits())
    match = re.search(r"^(?:Dafny |Z3 version )?(\d+\.\d+\.\d+)", finished.output, re.MULTILINE)
    return match.group(1) if match else ""
