"""The errors that the `lean` command itself finds in a file. They can fail a candidate, but not pass one."""

import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from refold.events.checks import Limits
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.messages import Note, Report
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.text.tokens import components
from refold.runtime.verifiers.lean.worker import ALLOCATOR
from refold.runtime.verifiers.lean.workers import ATTEMPTS, CRASHED, exceeded
from refold.runtime.verifiers.sandbox import Access

STARTUP_SECONDS = 10.0
CHARACTERS_A_LIMIT = 2000  # `lean` checks all of a file, so a longer one gets up to ten times the time limit


async def new_errors(
    setting: Setting, task: str, candidate: str, limits: Limits, slots: anyio.CapacityLimiter
) -> Report:
    """Those that the task does not have on a line of the same text, as `elsewhere`."""
    async with slots:
        found = await _errors(setting, candidate, limits)
        if not found.elsewhere or not task:
            return found
        old = await _errors(setting, task, limits)
    if old.crash or old.work.timed_out:
        return old
    before, after = task.split("\n"), candidate.split("\n")
    known, new = Counter(_likeness(before, note) for note in old.elsewhere), []
    for note in found.elsewhere:
        known[_likeness(after, note)] -= 1
        new += [note] if known[_likeness(after, note)] < 0 else []
    return Report(elsewhere=tuple(new))


def _likeness(lines: list[str], note: Note) -> str:
    """What a broken proof says may change once a theorem that it uses is mended, so that does not count."""
    return "".join("".join(lines[note.line - 1 : note.line]).split())


async def _errors(setting: Setting, text: str, limits: Limits) -> Report:
    allowed = Limits(
        limits.seconds * min(1 + len(text) / CHARACTERS_A_LIMIT, 10) + STARTUP_SECONDS, limits.megabytes
    )
    with TemporaryDirectory(prefix="refold-") as folder:
        command, access = _command(setting, Path(folder), text), Access((*setting.access.read, folder))
        environment = setting.environment | ALLOCATOR
        for _ in range(ATTEMPTS):
            finished = await process.run(command, allowed, cwd=setting.root, env=environment, access=access)
            if finished.exceeded:
                return exceeded(finished.exceeded, limits)
            errors = tuple(filter(None, map(_error, finished.output.split("\n"))))
            if finished.status == int(bool(errors)):
                return Report(elsewhere=errors)
            if finished.status == 1:
                return Report(crash=finished.cause)
    return CRASHED


def _command(setting: Setting, folder: Path, text: str) -> process.Command:
    """Writes the text where its module's name says that it is."""
    *parents, stem = components(setting.module)
    file = folder.joinpath(*parents, f"{stem}.lean")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    unlimited = [("maxErrors", "0")] if setting.toolchain.release >= (4, 24) else []
    flags = [
        *(f"-D{name}={value}" for name, value in (*setting.options, *unlimited)),
        *(f"--load-dynlib={library}" for library in setting.libraries),
        *(f"--plugin={plugin}" for plugin in setting.plugins),
    ]
    return [setting.toolchain.program("lean"), "--json", "-R", folder, *flags, file]


def _error(line: str) -> Note | None:
    try:
        message = json.loads(line)
        start, end = message["pos"], message.get("endPos") or {}
        note = Note(
            message["severity"],
            start["line"],
            start["column"],
            message["data"],
            end.get("line"),
            end.get("column"),
        )
    except (ValueError, TypeError, KeyError):  # something that the file printed
        return None
    return note if note.severity == "error" else None
