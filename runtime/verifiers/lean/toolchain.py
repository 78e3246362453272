"""Finding Lean, and installing it for those who have none."""

import logging
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from refold.events.base import Record
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.files.text import cache_folder
from refold.runtime.verifiers import process

SERIES = "4.33"  # `refold setup` installs its newest patch release
# elan may first have to download the toolchain that a project pins.
SETUP_LIMITS = Limits(seconds=1800, megabytes=16384)


class Toolchain(Record, frozen=True):
    prefix: Path
    version: str

    @property
    def release(self) -> tuple[int, ...]:
        return _release(self.version)

    def mismatch(self, root: Path) -> str:
        """Says so if a project pins another Lean than this one, as it can where there is no elan."""
        file = root / "lean-toolchain"
        pinned = file.read_text(errors="replace").strip() if file.is_file() else ""
        if not re.search(r"\d\.\d", pinned) or _release(pinned) == self.release:
            return ""
        return f"{file} asks for {pinned}, but checks use Lean {self.version}. Install elan to get that one."

    def program(self, name: str) -> Path:
        return self.prefix / "bin" / name

    @property
    def sources(self) -> Path:
        return self.prefix / "src" / "lean"

    @property
    def environment(self) -> dict[str, str]:
        return {"PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}


def _release(version: str) -> tuple[int, ...]:
    found = re.search(r"\d+(\.\d+){1,2}", version)
    return tuple(map(int, found[0].split("."))) if found else (4,)


def own_prefix() -> Path:
    """The newest Lean that `refold setup` has installed."""
    installed = cache_folder().glob(f"lean-{SERIES}.*")
    return max(installed, key=lambda path: _release(path.name), default=cache_folder() / f"lean-{SERIES}.0")


def find_lean() -> Path | None:
    """`lean` on the search path, else elan's, else the one that `refold setup` installed."""
    elan = Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan")
    places = (None, elan / "bin", own_prefix() / "bin")
    return next((Path(found) for place in places if (found := shutil.which("lean", path=place))), None)


async def find_toolchain(folder: Path | None = None) -> Toolchain:
    """The toolchain that `lean` stands for in a folder. elan chooses by the folder's `lean-toolchain`."""
    lean = find_lean()
    if lean is None:
        raise RefoldError("Lean is not installed. Run `refold setup`, or put `lean` on PATH.")
    if found := _toolchain_at(lean.resolve().parent.parent):
        return found
    asked = await process.run([lean, "--print-prefix"], SETUP_LIMITS, cwd=folder)
    said = (asked.output.strip().splitlines() or ["it printed nothing"])[-1]
    if found := _toolchain_at(Path(said)):
        return found
    if folder is None and (found := _toolchain_at(own_prefix())):  # elan is there, with no default toolchain
        return found
    raise RefoldError(f"{lean} is not a working Lean 4: {said}\nMend it, or run `refold setup`.")


def _toolchain_at(prefix: Path) -> Toolchain | None:
    try:
        header = (prefix / "include" / "lean" / "version.h").read_text()
    except OSError:
        return None
    numbers = ".".join(re.findall(r"LEAN_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", header))
    version = re.search(r'LEAN_VERSION_STRING "(.+)"', header)
    return Toolchain(prefix, version[1] if version else numbers or "4")


async def install_lean(*, update: bool = False, show_progress: bool = True) -> Toolchain:
    """The toolchain that refold would use, after installing conda-forge's if there is none.

    With `update`, one that refold installed gives way to a newer patch release, if it can be had.
    """
    found = None
    with suppress(RefoldError):
        found = await find_toolchain()
    if found and not (update and found.prefix == own_prefix().resolve()):
        return found
    from refold.runtime.verifiers.lean.installing import install

    try:
        await install(cache_folder(), SERIES, show_progress=show_progress)
    except RefoldError as error:
        if not found:
            raise
        logging.getLogger("refold").warning("Keeping Lean %s: %s", found.version, str(error).splitlines()[0])
    return await find_toolchain()
