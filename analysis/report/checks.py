"""The report of proofs that were checked in bulk, or for a server's clients."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from refold.analysis.outlines.code import code, messages
from refold.analysis.outlines.episodes import TONES
from refold.analysis.outlines.nodes import Node, counted, plural, was
from refold.analysis.report.content import Listing, Panel, Report, Row, Section, Summary, passage_chars
from refold.analysis.report.drawing import GREEN, GREY, bars
from refold.analysis.tables import Table
from refold.events.proofs import CheckSettings, ProofChecked
from refold.events.reader import Reader, Run

MOST_ROWS = 10  # of a table
CAUSE_CHARS = 120

_FACETS = ("verdict", "language", "axiom", "statement")
_LEAD = "Open one to see its code, with the verifier's messages at their lines."
_VERDICTS = {
    "solved": "the verifier accepts the proof, and it passes refold's checks",
    "failed": "the verifier finds an error",
    "rejected": "it breaks a rule, for example with a placeholder, a new axiom or a changed statement",
    "timeout": "the check ran out of time",
    "unusable": "its task, imports or toolchain could not be used, which says nothing of the proof",
}


def check_report(reader: Reader, run: Run) -> Report:
    proofs = _latest(reader, run)
    verdicts = Counter(map(_verdict, proofs))
    solved, findings = verdicts["solved"], []
    headline = f"{solved:,} of {counted(len(proofs), 'proof')} {was(solved)} solved."
    if run.started.job == "check" and (waiting := run.settings(CheckSettings).rows - len(proofs)):
        findings.append(f"Not checked yet: {counted(waiting, 'row')}.")
    if alone := sum(each.task is None and _verdict(each) == "solved" for each in proofs):
        findings.append(f"Of the solved, {alone:,} came with no task, so no statement was compared.")
    figures = {f"{plural(len(proofs), 'proof')} checked": f"{len(proofs):,}"}
    figures |= {verdict: f"{count:,}" for verdict, count in verdicts.most_common()}
    if not proofs:
        headline, figures = "No proof has been checked, so there is nothing to conclude.", {}
    most = passage_chars(len(proofs))
    listing = Listing("proof", _LEAD, _FACETS, _entries(reader, proofs, most), most)
    return Report(
        Summary(headline, findings, figures), [_section(proofs, verdicts)] if proofs else [], listing
    )


def _latest(reader: Reader, run: Run) -> list[ProofChecked]:
    """A resumed run checks its unusable rows again. A server's proofs have no rows, and all count."""
    events = (at.event for at in reader.events(run.id, ProofChecked))
    by_row = {event.row or number: event for number, event in enumerate(events, 1)}
    return [replace(by_row[row], row=row) for row in sorted(by_row)]


def _verdict(proof: ProofChecked) -> str:
    return "unusable" if proof.unusable else proof.check.verdict


def _cause(proof: ProofChecked) -> str:
    """The first line of why it is not solved."""
    errors = [each.message for each in proof.check.diagnostics if each.severity == "error"]
    said = [*errors, *proof.check.reasons] if _verdict(proof) == "failed" else [*proof.check.reasons, *errors]
    return said[0].strip().partition("\n")[0][:CAUSE_CHARS] if said else ""


def _section(proofs: Sequence[ProofChecked], verdicts: Counter[str]) -> Section:
    counts = dict(verdicts.most_common())
    plot = bars(counts, [GREEN if each == "solved" else GREY for each in counts], "proofs")
    causes = Counter((_verdict(each), _cause(each)) for each in proofs if _verdict(each) != "solved")
    axioms = Counter(axiom for each in proofs if _verdict(each) == "solved" for axiom in each.check.axioms)
    slowest = sorted(proofs, key=lambda each: -each.seconds)[:MOST_ROWS]
    tables = [
        Table(
            "The commonest causes",
            ("proofs", "verdict", "cause"),
            [(count, *cause) for cause, count in causes.most_common(MOST_ROWS)],
        ),
        Table("Axioms of the solved proofs", ("axiom", "proofs"), axioms.most_common(MOST_ROWS)),
        Table(
            "The slowest checks",
            ("id", "verdict", "seconds"),
            [(each.id, _verdict(each), round(each.seconds, 2)) for each in slowest],
        ),
    ]
    terms = {verdict: _VERDICTS[verdict] for verdict in counts}
    panel = Panel("verdicts", "Proofs by verdict", plot)
    return Section("Verdicts", "", [panel], [each for each in tables if each.rows], terms=terms)


def _entries(reader: Reader, proofs: Sequence[ProofChecked], most: int) -> Iterator[tuple[Row, Node]]:
    texts = reader.each_text([text for each in proofs for text in (each.code, each.task) if text])
    for proof in proofs:
        check, verdict = proof.check, _verdict(proof)
        tone = "warn" if proof.unusable else TONES[verdict]
        passages = [code("Code", next(texts), proof.language, most, check), *messages(check, most)]
        if proof.task:
            passages.append(code("Task", next(texts), proof.language, most))
        axioms = f"axioms: {', '.join(check.axioms)}" if check.axioms else ""
        about = " · ".join(filter(None, (proof.language, f"{proof.seconds:.2f} s", *proof.required, axioms)))
        facets = [verdict], [proof.language], check.axioms, ["compared" if proof.task else "not compared"]
        row = Row(
            f"#{proof.row}", proof.id, "" if verdict == "solved" else _cause(proof), verdict, tone, facets
        )
        yield row, Node(proof.id, verdict, tone, about, passages=tuple(passages))
