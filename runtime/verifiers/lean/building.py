"""Compiling refold's Lean programs, once for each toolchain."""

import fcntl
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio.to_thread

from refold.events.base import digest
from refold.runtime.files.text import cache_folder
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.toolchain import SETUP_LIMITS, Toolchain

_IMPORT = re.compile(r"^import .*\n", re.MULTILINE)


class BuildFailed(Exception):
    """The toolchain is not one that the program was written for, or the machine is in the way."""


def program_path(toolchain: Toolchain, folder: Path, modules: Sequence[str]) -> Path:
    """Where the program for these sources and this toolchain is kept."""
    sources = [(folder / f"{module}.lean").read_text(encoding="utf-8") for module in modules]
    lean = toolchain.program("lean").stat()
    name = digest(str(toolchain.prefix), str(lean.st_size), str(int(lean.st_mtime)), *sources)[:16]
    return cache_folder() / "workers" / toolchain.version / name


async def build_program(toolchain: Toolchain, folder: Path, modules: Sequence[str]) -> Path:
    """An executable from the modules `FOLDER.NAME`, each listed after its imports. It is built only once."""
    program = program_path(toolchain, folder, modules)
    if program.exists():
        return program
    try:
        program.parent.mkdir(parents=True, exist_ok=True)
        with program.with_suffix(".lock").open("w") as lock:
            await anyio.to_thread.run_sync(fcntl.flock, lock, fcntl.LOCK_EX, abandon_on_cancel=True)
            if not program.exists():
                with TemporaryDirectory(dir=program.parent) as scratch:
                    (await _compile(toolchain, folder, modules, Path(scratch))).replace(program)
    except OSError as error:
        raise BuildFailed(f"{error.filename}: {error.strerror}") from None
    return program


async def _compile(toolchain: Toolchain, folder: Path, modules: Sequence[str], scratch: Path) -> Path:
    async def run(program: str, *arguments: str | Path) -> None:
        if not toolchain.program(program).exists():
            raise BuildFailed(f"the toolchain has no `{program}`")
        command = [toolchain.program(program), *arguments]
        finished = await process.run(command, SETUP_LIMITS, cwd=scratch, env=toolchain.environment)
        if finished.status:
            raise BuildFailed(finished.cause)

    (scratch / "Program.lean").write_text(joined(folder, modules), encoding="utf-8")
    await run("lean", "Program.lean", "-c", "program.c")
    # The time goes to Lean's own library, so optimising our code would only slow the build.
    await run("leanc", "-O0", "-c", "program.c", "-o", "program.o")
    # Linking to Lean's shared libraries takes a second; to its static ones, ten and 180 MB.
    libraries = toolchain.prefix / "lib" / "lean"
    shared = [*libraries.glob("libInit_shared.*"), *sorted(libraries.glob("libleanshared*"))]
    await run("leanc", "program.o", *shared, f"-Wl,-rpath,{libraries}", "-o", scratch / "worker")
    return scratch / "worker"


def joined(folder: Path, modules: Sequence[str]) -> str:
    """The modules as one file, which builds in half the time, as Lean is then imported only once."""
    files = [folder / f"{module}.lean" for module in modules]
    texts = [file.read_text(encoding="utf-8") for file in files]
    own = {f"import {file.parent.name}.{file.stem}\n" for file in files}
    imports = dict.fromkeys(line for text in texts for line in _IMPORT.findall(text) if line not in own)
    return "".join((*imports, *(f"section\n{_IMPORT.sub('', text)}\nend\n" for text in texts)))
