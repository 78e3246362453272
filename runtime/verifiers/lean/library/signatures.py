"""Signatures as Lean prints them, with the imports' own notation."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from anyio import CapacityLimiter
from anyio.lowlevel import RunVar

from refold.events.base import Record
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.sandbox import Access

LIMITS = Limits(seconds=600, megabytes=16384)  # a first import of Mathlib from a cold disk takes minutes
AT_ONCE = 2

_UNIVERSES = re.compile(r"^(\S+?)\.\{[^}]*\}")


class _Position(Record, frozen=True):
    line: int


class _Message(Record, frozen=True):
    severity: str
    pos: _Position
    data: str


_TURNS: RunVar[CapacityLimiter] = RunVar("signatures")


def turns() -> CapacityLimiter:
    """Bounds the runs of Lean, which are outside the checkers' pool."""
    if (limiter := _TURNS.get(None)) is None:
        _TURNS.set(limiter := CapacityLimiter(AT_ONCE))
    return limiter


async def print_signatures(setting: Setting, modules: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """`modules` and `names` come from the index, never from a query."""
    imports = " ".join("import " + ".".join(f"«{part}»" for part in each.split(".")) for each in modules)
    with TemporaryDirectory(prefix="refold-signatures-") as folder:
        file = Path(folder) / "Signatures.lean"
        file.write_text("\n".join([f"prelude {imports}", *(f"#check {name}" for name in names)]), "utf-8")
        command: process.Command = [setting.toolchain.program("lean"), "--json", file]
        access = Access(read=(*setting.access.read, folder))
        finished = await process.run(
            command, LIMITS, cwd=setting.root, env=setting.environment, access=access
        )
    if finished.exceeded:
        raise RefoldError(f"Lean ran out of {finished.exceeded} while it printed signatures.")
    lines = (line for line in finished.output.split("\n") if line.startswith("{"))
    messages = [msgspec.json.decode(line, type=_Message) for line in lines]
    if failed := [each.data for each in messages if each.severity == "error" and each.pos.line == 1]:
        raise RefoldError(f"Lean cannot load the imports to print signatures: {failed[0]}")
    return {
        names[each.pos.line - 2]: _UNIVERSES.sub(r"\1", " ".join(each.data.split()))
        for each in messages
        if each.severity == "information" and each.pos.line > 1
    }
