"""An import: the whole file is checked before the log is opened, and then recorded in one transaction."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import msgspec

from refold.events.base import Record
from refold.events.imports import ImportSettings
from refold.events.log import Entry, open_log
from refold.events.runs import RunEnded, RunStarted
from refold.runtime.importing import episodes
from refold.runtime.importing.episodes import OUTCOME_COLUMNS, POOL_COLUMNS, Episode
from refold.runtime.importing.formats import read_sheet
from refold.runtime.importing.numerals import Mark

_COLUMNS = tuple(dict.fromkeys((*POOL_COLUMNS, *OUTCOME_COLUMNS)))


class Imported(Record, frozen=True):
    run: str
    kind: Literal["pools", "outcomes"]
    rows: int
    episodes: int
    families: int
    controllers: tuple[str, ...]
    fields: tuple[str, ...]
    ignored_columns: tuple[str, ...]


async def import_file(
    source: Path, log: Path, *, name: str = "", decimal: Mark | None = None, case_sensitive: bool = False
) -> Imported:
    """Record a file of pools or of outcomes as a new run. Its columns say which it is."""
    sheet = read_sheet(source, _COLUMNS, decimal)
    has_pools = "committed" in sheet.columns or {"round", "j"} <= sheet.columns.keys()
    if not case_sensitive:
        episodes.require_one_spelling(sheet)
    fields = episodes.pool_fields(sheet) if has_pools else ()
    found = episodes.read_pools(sheet, fields) if has_pools else episodes.read_outcomes(sheet)
    used = {*_COLUMNS, *fields} if has_pools else {*OUTCOME_COLUMNS, "episode", "calls"}
    rows, ignored = len(sheet), tuple(column for column in sheet.columns if column not in used)
    del sheet  # the text of a large file takes more memory than its events
    controllers = tuple(dict.fromkeys(episode.started.controller for episode in found))
    settings = msgspec.to_builtins(ImportSettings(source.name, controllers))
    async with open_log(log) as writer:
        recorded = await writer.start_run(
            RunStarted("import", version("refold"), settings, name, fields), _entries(found)
        )
    families = len({episode.started.family for episode in found})
    kind: Literal["pools", "outcomes"] = "pools" if has_pools else "outcomes"
    return Imported(recorded.run, kind, rows, len(found), families, controllers, fields, ignored)


def _entries(found: Sequence[Episode]) -> Iterator[Entry]:
    for episode in found:
        for event in (episode.started, *episode.rounds, episode.finished):
            yield episode.name, event
    yield None, RunEnded(complete=True)
