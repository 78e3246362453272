"""Making a certificate, or applying a stored one, to a run in a log or to a file of observations."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from refold.analysis.judging.evidence import Evidence, run_evidence
from refold.analysis.judging.judgment import Judgment, as_event, judgment
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.judging import CertificateApplied
from refold.events.log import Entry, open_log
from refold.events.reader import open_reader
from refold.projections.judging import Refold
from refold.runtime.judge.observations import read_observations
from refold.runtime.judge.storing import read_certificate
from refold.runtime.notices import notices


class Source(Record, frozen=True):
    """Where the observations are: in the file if one is named, and otherwise in a judge run."""

    log: Path
    run: str | None = None
    refold: Refold = Refold()
    file: Path | None = None

    def __post_init__(self) -> None:
        if self.file and (self.run or self.refold != Refold()):
            raise RefoldError(
                f"{self.file}: --run, --samples and the like apply to a run in a log, not to a file."
            )

    def evidence(self) -> Evidence:
        if self.file:
            return read_observations(self.file)
        with open_reader(self.log) as reader:
            return run_evidence(reader, self.run, self.refold)


def apply_certificate(path: Path, source: Source, *, fallback: bool = False) -> Judgment:
    """A run is re-folded as the certified one was."""
    certificate = read_certificate(path)
    if not source.file and source.refold == Refold():
        source = replace(source, refold=certificate.refold)
    return judgment(source.evidence(), certificate, fallback=fallback)


async def record_decisions(log: Path, found: Judgment, *, fallback: bool) -> None:
    """So that the report and SQL show them. A log that cannot be written still gives them."""
    entries: list[Entry] = [(None, CertificateApplied(msgspec.to_builtins(found.certificate), fallback))]
    entries += [(each.id, as_event(each)) for each in found.decisions]
    try:
        async with open_log(log) as writer:
            writer.post(found.source, entries)
    except RefoldError as error:
        notices.warning("the decisions are not recorded", reason=str(error))
