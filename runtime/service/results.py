"""The results of a run that checked rows, read from its log."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from refold.events.base import Record
from refold.events.database import literal
from refold.events.errors import RefoldError
from refold.events.proofs import ProofChecked
from refold.events.reader import Reader, open_reader
from refold.events.runs import Outcome
from refold.runtime.files.outputs import Output
from refold.runtime.service.submissions import Result

_PAGE = 1024


class CheckedRows(Record, frozen=True):
    """Iterating over it reads the results from the log, in row order."""

    outcome: Outcome
    log: Path
    verdicts: dict[str, int]  # how many rows have each
    not_compared: int  # rows with no task
    unusable: int  # rows whose task, imports or toolchain could not be used; they count as failed
    first_unusable: str = ""

    def __iter__(self) -> Iterator[Result]:
        with open_reader(self.log) as reader:
            yield from recorded_results(reader, self.outcome.run)


def latest_checks(reader: Reader, run: str) -> Iterator[ProofChecked]:
    """The last check of each row, in row order. Only their numbers are sorted, so little is held at once."""
    latest = f"SELECT max(seq) FROM proofs WHERE run = {literal(run)} GROUP BY position ORDER BY position"
    result = reader.connection.execute(latest)
    order = array("q", (seq for rows in iter(lambda: result.fetchmany(_PAGE), []) for (seq,) in rows))
    for start in range(0, len(order), _PAGE):
        page = order[start : start + _PAGE]
        wanted = f"seq BETWEEN {min(page)} AND {max(page)} AND seq IN ({', '.join(map(str, page))})"
        bodies = dict(
            reader.connection.execute(f"SELECT seq, body FROM stored_events WHERE {wanted}").fetchall()
        )
        yield from (msgspec.json.decode(bodies[seq], type=ProofChecked) for seq in page)


def recorded_results(reader: Reader, run: str) -> Iterator[Result]:
    for event in latest_checks(reader, run):
        yield Result.of(event.id, event.check, compared=event.task is not None)


def checked_rows(log: Path, outcome: Outcome) -> CheckedRows:
    verdicts: Counter[str] = Counter()
    not_compared, unusable, first = 0, 0, ""
    with open_reader(log) as reader:
        for event in latest_checks(reader, outcome.run):
            verdicts[event.check.verdict] += 1
            not_compared += event.task is None
            if event.unusable:
                unusable, first = unusable + 1, first or f"{event.id}: {event.check.reasons[0]}"
    return CheckedRows(outcome, log.absolute(), dict(verdicts.most_common()), not_compared, unusable, first)


def results_file(path: Path) -> Output:
    if path.suffix.lower() in (".csv", ".tsv", ".parquet", ".gz", ".xlsx", ".lean", ".dfy"):
        raise RefoldError(f"{path}: verdicts are written as JSON. Name a .jsonl or .json file.")
    return Output(path, "a file of verdicts")


def write_results(results: Iterable[Result], output: Output) -> None:
    """As JSON Lines, or as one array in a .json file."""
    encoded = map(msgspec.json.encode, results)
    with output.writing() as partial, partial.open("wb") as file:
        if output.path.suffix.lower() == ".json":
            file.write(b"[")
            file.writelines(b",\n" * bool(position) + each for position, each in enumerate(encoded))
            file.write(b"]\n")
        else:
            file.writelines(each + b"\n" for each in encoded)
