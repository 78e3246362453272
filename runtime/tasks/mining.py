"""Tasks from files that verify: each takes the proof out of one declaration."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import anyio
from msgspec.structs import replace

from refold.events.checks import Limits, Task
from refold.events.concurrency import task_group
from refold.events.errors import RefoldError
from refold.runtime.files.outputs import Output
from refold.runtime.tasks.native import write_tasks
from refold.runtime.tasks.sources import file_task, readable, source_files
from refold.runtime.verifiers.base import Baseline, Checker, Declaration
from refold.runtime.verifiers.languages import language, language_of
from refold.runtime.verifiers.pool import open_pool

T = TypeVar("T")


async def mine(
    paths: Sequence[Path],
    checker: Checker,
    limit: int | None = None,
    limits: Limits | None = None,
    dafny_options: Sequence[str] = (),
) -> list[Task]:
    """Tasks that fail, and that the original solves. A limit is spread over the files and inside each."""
    if limit is not None and limit < 1:
        raise RefoldError(f"--limit must be at least 1, not {limit}.")
    files = readable(source_files(paths))
    base = Path(os.path.commonpath([file.resolve().parent for file in files])) if files else Path()
    miners = [
        _Miner(file, file.resolve().relative_to(base), checker, limits or Limits(), dafny_options)
        for file in files
    ]
    at_once = anyio.CapacityLimiter(checker.capacity)

    async def work(miner: _Miner, quota: int | None) -> None:
        async with at_once:
            await miner.make_tasks(quota)

    while shares := _shares(miners, limit):
        async with task_group() as group:
            for miner, quota in shares:
                group.start_soon(work, miner, quota)
    # A file's last task comes first: checking it elaborates what precedes all the others.
    return [miner.tasks[start] for miner in miners for start in sorted(miner.tasks, reverse=True)]


async def mine_to_file(
    paths: Sequence[Path],
    out: Path,
    limit: int | None = None,
    limits: Limits | None = None,
    workers: int | None = None,
    dafny_options: Sequence[str] = (),
) -> list[Task]:
    """Mine on a pool of its own, and write a tasks file. `out` stays as it is if there is no task."""
    if not paths:
        raise RefoldError("name at least one file or folder to mine.")
    if language_of(out):
        raise RefoldError(f"{out}: cannot hold the tasks. Name a .jsonl file.")
    output = Output(out, "a file of mined tasks")
    async with open_pool(workers, trusted=True) as pool:
        tasks = await mine(paths, pool, limit, limits, dafny_options)
    if not tasks:
        raise RefoldError(
            f"{paths[0]}: no task could be made. Mining needs a file that verifies and has a proof."
        )
    write_tasks(tasks, output)
    return tasks


class _Miner:
    """One file, read and checked only when a task is first wanted of it."""

    def __init__(
        self, path: Path, name: Path, checker: Checker, limits: Limits, dafny_options: Sequence[str]
    ) -> None:
        self._dafny_options = dafny_options
        self._path = path
        self._name = name.as_posix()
        self._checker = checker
        self._limits = limits
        self._left: list[Declaration] | None = None
        self.tasks: dict[int, Task] = {}  # by where the declaration starts

    @property
    def is_spent(self) -> bool:
        return self._left == []

    async def make_tasks(self, quota: int | None) -> None:
        source = file_task(self._path).with_dafny_options(self._dafny_options)
        if self._left is None:
            declarations = list(language(source.language).syntax.declarations(source.text))
            has_any = any(_mutated(source, declaration) for declaration in declarations)
            usable = has_any and await self._verifies(source)
            self._left = (_spread(declarations) if quota else declarations)[::-1] if usable else []
        goal = len(self.tasks) + (quota or len(self._left))
        while self._left and len(self.tasks) < goal:
            declaration = self._left.pop()
            if task := await self._admit(source, declaration):
                self.tasks[declaration.start] = task

    async def _verifies(self, source: Task) -> bool:
        baseline = await self._checker.examine(source, self._limits)
        if fault := _fault(baseline):
            logging.getLogger("refold").warning("%s is left out: %s", self._path, fault)
        return not fault

    async def _admit(self, source: Task, declaration: Declaration) -> Task | None:
        text = _mutated(source, declaration)
        if text is None:
            return None
        name = f"{self._name}:{declaration.name}"
        task = replace(source, id=name, family=name, text=text, required=(declaration.name,))
        baseline = await self._checker.examine(task, self._limits)
        if baseline.unrepairable or baseline.failing != task.required:
            return None
        solved = await self._checker.check(task, source.text, self._limits)
        return task if solved.verdict == "solved" else None


def _fault(baseline: Baseline) -> str:
    """Why a file does not verify. Empty if it does."""
    if baseline.unrepairable:
        return baseline.unrepairable
    if len(baseline.failing) > 1:
        return f"{baseline.failing[0]} and {len(baseline.failing) - 1} more do not verify"
    if baseline.failing:
        return f"{baseline.failing[0]} does not verify"
    if baseline.elsewhere:
        return f"line {baseline.elsewhere[0].line} has an error outside every proof"
    return "" if baseline.check.verdict == "solved" else "it does not verify"


def _mutated(source: Task, declaration: Declaration) -> str | None:
    return language(source.language).syntax.mutate(source.text, declaration)


def _shares(miners: Sequence[_Miner], limit: int | None) -> list[tuple[_Miner, int | None]]:
    """How many more tasks to ask of each file. Those that have given least are asked first."""
    unfinished = sorted(
        (miner for miner in _spread(miners) if not miner.is_spent), key=lambda miner: len(miner.tasks)
    )
    if limit is None:
        return [(miner, None) for miner in unfinished]
    wanted = limit - sum(len(miner.tasks) for miner in miners)
    asked = unfinished[:wanted]
    return [(miner, wanted // len(asked) + (rank < wanted % len(asked))) for rank, miner in enumerate(asked)]


def _spread(items: Sequence[T]) -> list[T]:
    """An order of which every beginning is spread evenly: the middle, the quarters, and so on."""
    order: list[T] = []
    stretches = [(0, len(items))]
    for start, end in stretches:
        if start < end:
            middle = (start + end) // 2
            order.append(items[middle])
            stretches += [(start, middle), (middle + 1, end)]
    return order
