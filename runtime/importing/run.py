"""An import: the whole file is checked before the log is opened, and then recorded in one transaction."""

from collections import deque
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import anyio
import msgspec
from anyio import to_thread
from msgspec.structs import asdict

from refold.events.base import Record
from refold.events.imports import ImportSettings
from refold.events.log import Entry, open_log
from refold.events.runs import RunEnded, RunStarted
from refold.runtime.files.numerals import Mark
from refold.runtime.files.sheet import read_sheet
from refold.runtime.importing import episodes
from refold.runtime.importing.episodes import LABELS, OUTCOME_COLUMNS, POOL_COLUMNS, Episode

_COLUMNS = tuple(dict.fromkeys((*POOL_COLUMNS, *OUTCOME_COLUMNS)))


class _Contents(Record, frozen=True):
    kind: Literal["pools", "outcomes"]
    rows: int
    episodes: int
    families: int
    controllers: tuple[str, ...]
    fields: tuple[str, ...]
    ignored_columns: tuple[str, ...]
    verified_without_integrity: int  # rows with v = 1 and i = 0, which are recorded with v = 0


class Imported(_Contents, frozen=True):
    run: str


async def import_file(
    source: Path, log: Path, *, name: str = "", decimal: Mark | None = None, case_sensitive: bool = False
) -> Imported:
    """Record a file of pools or of outcomes as a new run. Its columns say which it is.

    If this is cancelled, nothing was recorded: once the transaction has begun, it returns its result.
    """
    contents, found = await to_thread.run_sync(_read, source, decimal, case_sensitive, abandon_on_cancel=True)
    settings = msgspec.to_builtins(ImportSettings(source.name, contents.controllers))
    started = RunStarted("import", version("refold"), settings, name, contents.fields)
    with anyio.CancelScope() as scope:
        async with open_log(log) as writer:
            await anyio.lowlevel.checkpoint()
            scope.shield = True
            recorded = await writer.start_run(started, _drain(found))
    return Imported(**asdict(contents), run=recorded.run)


def _read(source: Path, decimal: Mark | None, case_sensitive: bool) -> tuple[_Contents, deque[Episode]]:
    sheet = read_sheet(source, _COLUMNS, decimal)
    has_pools = "committed" in sheet.columns or {"round", "j"} <= sheet.columns.keys()
    if not case_sensitive:
        episodes.require_one_spelling(sheet)
    fields = episodes.pool_fields(sheet) if has_pools else ()
    found = episodes.read_pools(sheet, fields) if has_pools else episodes.read_outcomes(sheet)
    used = {*POOL_COLUMNS, *LABELS, *fields} if has_pools else {*OUTCOME_COLUMNS, "episode", "calls"}
    contents = _Contents(
        kind="pools" if has_pools else "outcomes",
        rows=len(sheet),
        episodes=len(found),
        families=len({episode.started.family for episode in found}),
        controllers=tuple(dict.fromkeys(episode.started.controller for episode in found)),
        fields=fields,
        ignored_columns=tuple(column for column in sheet.columns if column not in used),
        verified_without_integrity=episodes.count_cheats(sheet) if has_pools else 0,
    )
    return contents, deque(found)


def _drain(found: deque[Episode]) -> Iterator[Entry]:
    """Each episode is let go once it is encoded, so a large file is not held twice."""
    while found:
        episode = found.popleft()
        for event in (episode.started, *episode.rounds, episode.finished):
            yield episode.name, event
    yield None, RunEnded(complete=True)
