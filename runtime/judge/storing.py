"""The files that go out and come back: certificates, and the sheet on which a reader labels proofs."""

from pathlib import Path

import msgspec

from refold.analysis.judging.decisions import Certificate
from refold.analysis.judging.faithfulness import Proof, audit_sheet, proofs
from refold.analysis.tables import Table, export
from refold.events.errors import RefoldError
from refold.events.judging import ProofLabelled
from refold.events.log import Entry, open_log
from refold.events.reader import open_reader
from refold.runtime.files import read_text, replacing
from refold.runtime.importing.formats import read_sheet

_VERDICTS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


def write_certificate(certificate: Certificate, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_bytes(msgspec.json.format(msgspec.json.encode(certificate)) + b"\n")


def read_certificate(path: Path) -> Certificate:
    try:
        return msgspec.json.decode(read_text(path), type=Certificate)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefoldError(f"{path}: not a certificate from `refold certify --save`: {error}.") from None


def write_sheet(table: Table, path: Path) -> None:
    """As CSV, with the mark by which a spreadsheet knows that Lean's symbols are UTF-8."""
    with replacing(path) as partial:
        partial.write_text(export([table], "csv"), encoding="utf-8-sig")


def write_audit_sheet(found: list[Proof], path: Path, size: int, seed: int = 0) -> None:
    if path.exists():
        raise RefoldError(f"{path}: it exists, and may hold labels that are not recorded. Name a new file.")
    if size < 1:
        raise RefoldError(f"an audit sample needs at least one proof, not {size}.")
    write_sheet(audit_sheet(found, size, seed), path)


async def record_labels(path: Path, log: Path, run: str | None = None) -> int:
    """Append a filled-in audit sheet to the run, whole or not at all. Returns how many rows had a label."""
    with open_reader(log) as reader:
        run = reader.run(run, {"judge"}).id
        known = {proof.key: proof for proof in proofs(reader, run)}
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
            label = ProofLabelled(proof.answer_class, proof.draft, _VERDICTS[verdict.lower()], notes[row])
            entries.append((proof.problem, label))
    async with open_log(log) as writer:
        writer.post(run, entries)
    return len(entries)
