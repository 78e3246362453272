"""Dafny's prints of a task and of a candidate, as programs. Each has all the files that Dafny read."""

import re

from refold.runtime.verifiers.dafny.program import Program, read

_STANDARD_LIBRARIES = re.compile(r"^(?:\w+ )?module (?:\{:.*\} )?Std\.", re.MULTILINE)
# Dafny numbers the names that it makes for `_`, so a new one renumbers those of later members.
_GENERATED = re.compile(r"(?<![\w'?\"])_(?:v|mc#|mcc#)\d+(?![\w'?])")


def read_prints(task: str, candidate: str) -> tuple[Program, Program, list[Program]]:
    """The two, and what they share of the standard libraries, which is long and is read only once."""
    found = _STANDARD_LIBRARIES.search(task)
    shared = task[found.start() :] if found and candidate.endswith(task[found.start() :]) else ""
    before, after = (_read(text.removesuffix(shared)) for text in (task, candidate))
    return before, after, [_read(shared)] if shared else []


def _read(text: str) -> Program:
    return read(_GENERATED.sub("_", text), printed=True)
