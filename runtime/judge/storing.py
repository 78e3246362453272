"""The judge's files: certificates, and sheets."""

from os import PathLike
from pathlib import Path

import msgspec
from msgspec.structs import replace

from refold.analysis.judging.certification import Certification
from refold.analysis.judging.decisions import Certificate, SelectorName
from refold.analysis.judging.evidence import completed
from refold.analysis.judging.judgment import Judgment
from refold.analysis.judging.tables import decision_table
from refold.analysis.tables import Table, export
from refold.events.errors import RefoldError
from refold.runtime.files.outputs import Output
from refold.runtime.files.text import read_text


def save_certificate(found: Certification, path: Path, selector: SelectorName = "covcal") -> None:
    if selector not in found.certificates:
        raise RefoldError(f"{path}: not written, as {selector} has no certificate.")
    with Output(path, "a certificate").writing() as partial:
        partial.write_bytes(msgspec.json.format(msgspec.json.encode(found.certificates[selector])) + b"\n")


def read_certificate(path: Path) -> Certificate:
    try:
        stored = msgspec.json.decode(read_text(path), type=Certificate)
        return replace(stored, pipeline=completed(stored.pipeline))
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefoldError(f"{path}: not a certificate from `refold certify --save`: {error}.") from None


def answer_sheet(path: str | PathLike[str] | None) -> Output | None:
    """Made before the work, so that a place that cannot be written to is found at once."""
    return Output(Path(path), "a sheet of answers") if path else None


def write_answers(found: Judgment | Certification, sheet: Output | None) -> None:
    if sheet:
        write_sheet(decision_table(found.decisions, found.diagnostics), sheet)


def write_sheet(table: Table, output: Output) -> None:
    """As CSV, with the mark by which a spreadsheet knows that Lean's symbols are UTF-8."""
    with output.writing() as partial:
        partial.write_text(export([table], "csv"), encoding="utf-8-sig")
