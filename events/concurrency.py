"""Running tasks together, so that an error reaches the caller as itself and not inside a group."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

import anyio
from anyio.abc import TaskGroup

Item = TypeVar("Item")
Result = TypeVar("Result")


@asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    """An anyio task group: the first error cancels the other tasks."""
    try:
        async with anyio.create_task_group() as group:
            yield group
    except BaseExceptionGroup as errors:
        first: BaseException = errors
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
        raise first from first.__cause__


async def side_by_side(work: Callable[[Item], Awaitable[Result]], items: Sequence[Item]) -> list[Result]:
    """Results in order. An error waits for the others to end, since one may be a call that is paid for."""
    if len(items) == 1:
        return [await work(items[0])]
    results: dict[int, Result] = {}
    errors: list[Exception] = []

    async def run(index: int) -> None:
        try:
            results[index] = await work(items[index])
        except Exception as error:
            errors.append(error)

    async with anyio.create_task_group() as group:
        for index in range(1, len(items)):
            group.start_soon(run, index, name="sibling")
        if items:
            await run(0)
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
