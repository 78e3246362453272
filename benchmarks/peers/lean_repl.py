"""Two ways to check candidates with the community Lean REPL. Neither audits a proof."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from refold.events.checks import Task
from refold.runtime.verifiers.lean.text.outline import HEADER, outline
from refold.runtime.verifiers.lean.toolchain import Toolchain

Attempt = tuple[Task, str]


class Repl:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def run(self, text: str, environment: int | None = None) -> tuple[int, bool]:
        """The environment after the text, and whether it has neither an error nor a `sorry`."""
        request = {"cmd": text} | ({} if environment is None else {"env": environment})
        assert self._process.stdin and self._process.stdout
        print(json.dumps(request, ensure_ascii=False), end="\n\n", file=self._process.stdin, flush=True)
        reply = json.loads("".join(iter(self._process.stdout.readline, "\n")))
        failed = any(message["severity"] == "error" for message in reply.get("messages", ()))
        return reply["env"], not failed and not reply.get("sorries")


@contextmanager
def open_repl(executable: Path, lean: Toolchain) -> Iterator[Repl]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [executable], **pipes, encoding="utf-8", env=os.environ | lean.environment
    ) as process:
        yield Repl(process)


def header_of(attempt: Attempt) -> str:
    text = attempt[0].text
    return text[: max(command.end for command in outline(text) if command.kind in HEADER)]


def with_header_reuse(executable: Path, lean: Toolchain, attempts: Sequence[Attempt]) -> list[bool]:
    """The Kimina server's method: a process for each header, and the rest of the file for each candidate."""
    passed = []
    for header, group in groupby(attempts, header_of):
        with open_repl(executable, lean) as repl:
            imported, _ = repl.run(header)
            passed += [repl.run(candidate.removeprefix(header), imported)[1] for _, candidate in group]
    return passed


def fed_by_hand(executable: Path, lean: Toolchain, attempts: Sequence[Attempt]) -> list[bool]:
    """Each task's prefix once, each candidate's declaration, and the rest of the file if that passes."""
    passed = []
    for header, in_file in groupby(attempts, header_of):
        with open_repl(executable, lean) as repl:
            imported, _ = repl.run(header)
            for task, group in groupby(in_file, lambda attempt: attempt[0]):
                target = next(command for command in outline(task.text) if command.name in task.required)
                suffix = task.text[target.end :]
                before, _ = repl.run(task.text[len(header) : target.start], imported)
                for _, candidate in group:
                    after, holds = repl.run(candidate[target.start :].removesuffix(suffix), before)
                    passed.append(holds and repl.run(suffix, after)[1])
    return passed
