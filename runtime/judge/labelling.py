"""The sheet on which a reader says whether proved statements are faithful: out, and back into the log."""

from pathlib import Path

from refold.analysis.judging.faithfulness import Faithfulness, Proof, audit_sheet, faithfulness, proofs
from refold.events.errors import RefoldError
from refold.events.judging import ProofLabelled
from refold.events.log import Entry, open_log
from refold.events.reader import open_reader
from refold.runtime.files.outputs import Output
from refold.runtime.files.sheet import read_sheet
from refold.runtime.judge.storing import write_sheet

SAMPLE_SIZE = 45  # as in the paper

_VERDICTS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


async def label(
    log: Path,
    labels: Path | None = None,
    *,
    out: Path | None = None,
    size: int = SAMPLE_SIZE,
    seed: int = 0,
    run: str | None = None,
) -> Faithfulness:
    """Record a filled-in sheet, whole or not at all, and write a new one to `out`. Either may be left out."""
    output = Output(out, "a blank sample") if out else None
    if size < 1:
        raise RefoldError(f"a sample needs at least one proof, not {size}.")
    run, found = _proofs(log, run)
    if labels:
        entries = _read_labels(labels, {proof.key: proof for proof in found}, run)
        async with open_log(log) as writer:
            writer.post(run, entries)
        _, found = _proofs(log, run)
    if output:
        write_sheet(audit_sheet(found, size, seed), output)
    return faithfulness(found)


def _proofs(log: Path, run: str | None) -> tuple[str, list[Proof]]:
    with open_reader(log) as reader:
        run = reader.run(run, {"judge"}).id
        return run, proofs(reader, run)


def _read_labels(path: Path, known: dict[str, Proof], run: str) -> list[Entry]:
    sheet = read_sheet(path, ("key", "faithful", "note"))
    sheet.require(("key", "faithful"), "Labels")
    notes = sheet.columns.get("note", [""] * len(sheet))
    entries: list[Entry] = []
    for row, (key, verdict) in enumerate(zip(sheet.labels("key"), sheet.columns["faithful"], strict=True)):
        if (proof := known.get(key.lower())) is None:
            raise RefoldError(f"{sheet.place(row)}: run {run} has no proof {key!r}. Name its run with --run.")
        if verdict and verdict.lower() not in _VERDICTS:
            raise RefoldError(
                f"{sheet.place(row)}: faithful is {verdict[:40]!r}. Write yes or no, or nothing."
            )
        if verdict:
            event = ProofLabelled(proof.answer_class, proof.draft, _VERDICTS[verdict.lower()], notes[row])
            entries.append((proof.problem, event))
    return entries
