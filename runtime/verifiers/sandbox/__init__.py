"""The operating system confines every checker: Landlock and seccomp on Linux, Seatbelt on macOS.

A confined process reads what it is given and the system's libraries, writes only what it is given, has no
network, and cannot signal or trace a process outside.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from refold.events.base import Record
from refold.events.errors import RefoldError

VARIABLE = "REFOLD_NO_SANDBOX"
MECHANISM = "Seatbelt" if sys.platform == "darwin" else "Landlock and seccomp"

Command = Sequence[str | Path]

_HERE = Path(__file__).resolve().parent


class Access(Record, frozen=True):
    """Files, and folders with all that is in them. Those that do not exist are passed over."""

    read: Sequence[str | Path] = ()  # and run
    write: Sequence[str | Path] = ()  # and read


def is_waived() -> bool:
    return os.environ.get(VARIABLE, "").strip().lower() not in ("", "0", "false", "no")


@cache
def obstacle() -> str:
    """Why this machine has no sandbox. Empty if it has one."""
    try:
        tried = subprocess.run(_wrapped(["/bin/sh", "-c", ""], Access()), capture_output=True, text=True)
    except OSError as error:
        return f"{error.filename}: {error.strerror}"
    return (tried.stderr.strip().splitlines() or ["it did not start"])[-1] if tried.returncode else ""


def require() -> None:
    """Call before text that nobody vouches for is checked or paid for."""
    if not is_waived() and obstacle():
        raise RefoldError(
            f"this machine has no sandbox for checkers ({obstacle()}), so only the `tactics` model may run. "
            f"If refold is already confined, as in a container, pass --no-sandbox or set {VARIABLE}=1."
        )


def confined(command: Command, access: Access) -> Command:
    """The command that runs `command` in the sandbox, where there is one."""
    return command if is_waived() or obstacle() else _wrapped(command, access)


def _wrapped(command: Command, access: Access) -> Command:
    if sys.platform == "darwin":
        return _seatbelt(command, access)
    grants = [f"r{path}" for path in access.read] + [f"w{path}" for path in access.write]
    libraries = os.pathsep.join(filter(os.path.isabs, sys.path))
    return [sys.executable, "-I", "-S", _HERE / "linux.py", libraries, *grants, "--", *command]


def _seatbelt(command: Command, access: Access) -> Command:
    """Paths go in as parameters, so that none can be read as part of the profile."""
    rules = [(_HERE / "macos.sb").read_text()]
    parameters: list[str] = []
    for rights, paths in (("process-exec", access.read), ("file-write*", access.write)):
        for path in paths:
            name = f"PATH_{len(parameters)}"
            rules.append(f'(allow file-read* file-map-executable {rights} (subpath (param "{name}")))')
            parameters.append(f"-D{name}={Path(path).resolve()}")
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(rules), *parameters, "--", *command]
