"""The report of a judge run."""

from refold.analysis.judging.breakdowns import Coverage
from refold.analysis.judging.certification import Certification, certify
from refold.analysis.judging.evidence import evidence_of
from refold.analysis.judging.judgment import Judgment, applied_certificate, recorded_judgment
from refold.analysis.judging.regimes import Calibration, Target
from refold.analysis.judging.tables import acceptance, certification_tables, judgment_tables
from refold.analysis.outlines.nodes import counted, plural
from refold.analysis.report import judge_figures as figures
from refold.analysis.report.content import Panel, Report, Section, Summary
from refold.analysis.report.problems import problem_listing
from refold.analysis.report.spending import spend_figures, spend_section
from refold.analysis.status import Status
from refold.events.reader import Reader, Run
from refold.projections.judging import Refold, fold_problems

_SUMMARY_TERMS = {
    "vote": "one sampled answer to a problem",
    "COVCAL": "accepting an answer if Lean proves it and enough votes back it",
    "certificate": "a rule for accepting answers, with a bound on its error rate from labelled problems",
}
_TERMS = {
    "ε": "the highest error rate allowed among accepted answers",
    "δ": "the chance allowed that the true error rate is higher",
    "C_typ": "the share of a problem's votes whose answers have a well-typed statement",
    "C_prf": "the share whose answers have a proof",
    "M": "the margin: the proved answer's share, less that of its strongest unproved rival",
}


def judge_report(reader: Reader, run: Run, status: Status, target: Target) -> Report:
    """The recorded decisions, if a stored certificate was applied. Else those of the run's own labels."""
    states = fold_problems(reader, run.id)
    found = certify(evidence_of(reader, run, states, Refold()), target)
    stored, _ = applied_certificate(reader, run.id)
    sections = _own_certificate(found, beside_stored=bool(stored))
    headline, findings, decisions = _headline(found), _findings(found), found.decisions
    if stored:
        decided = recorded_judgment(reader, run.id)
        headline, findings, decisions = acceptance(decided, stored), _checked(decided), decided.decisions
        sections.insert(0, Section("Decisions", tables=judgment_tables(decided), terms=_TERMS))
    if status.spend:
        sections.append(spend_section(status))
    summary = Summary(
        headline, findings, _figures(found.coverage) | spend_figures(status), terms=_SUMMARY_TERMS
    )
    certificate = stored or found.certificates.get("covcal")
    return Report(summary, sections, problem_listing(reader, run, states, decisions, certificate))


def _own_certificate(found: Certification, *, beside_stored: bool) -> list[Section]:
    labelled = bool(found.coverage.votes.problems)
    if beside_stored and not labelled:
        return []
    certificate, *tables = certification_tables(found, full=labelled)
    if beside_stored:  # its abstentions are not the ones that were recorded
        tables = [each for each in tables if len(each.columns) > 2]
    title = "What this run's own labels certify" if beside_stored else "Certificate"
    sections = [Section(title, "", _panels(found), [certificate], terms={} if beside_stored else _TERMS)]
    if tables:
        sections.append(Section("Selectors", tables=sorted(tables, key=lambda each: len(each.columns) <= 2)))
    return sections


def _checked(decided: Judgment) -> list[str]:
    known = [each.correct for each in decided.decisions if each.guaranteed and each.correct is not None]
    said = f"Accepted answers with a gold answer: {len(known):,}. Right among those: {sum(known):,}."
    return [said] if known else []


def _headline(found: Certification) -> str:
    judged = found.coverage.problems
    if not judged:
        return "No problem has been judged, so there is nothing to conclude."
    proved = f"Lean proves an answer to {found.coverage.proved:,} of {counted(judged, 'problem')}"
    if not found.coverage.votes.problems:
        return f"{proved}. Which are accepted is for a stored certificate to decide."
    if not found.certified:
        return f"{proved}, but no rule is certified, so nothing is accepted."
    accepted = sum(each.guaranteed for each in found.decisions)
    risk, confidence = 100 * found.epsilon, 100 * (1 - found.delta)
    return (
        f"COVCAL accepts {accepted:,} of all {counted(judged, 'problem')}. On new ones like them, at most "
        f"{risk:g}% of accepted answers are wrong, with {confidence:g}% confidence."
    )


def _findings(found: Certification) -> list[str]:
    if not found.coverage.votes.problems:
        return [
            "No judged problem has a gold answer, so this page has no certificate and shows abstentions. "
            "`refold certify --certificate FILE` applies a stored one."
        ]
    said = [
        _calibration(name, each, found)
        for name, each in (("COVCAL", found), ("Going by votes alone", found.votes))
    ]
    return [*said, *([f"Samples: {found.sampled_by}."] if found.sampled_by else [])]


def _calibration(name: str, each: Calibration, found: Certification) -> str:
    if not each.certified:
        return f"{name} is not certified. {each.why_not}"
    tested = f"{each.test_accepted:,} of the {counted(found.problems.get('test', 0), 'problem')}"
    return (
        f"{name} accepts {counted(each.cal_accepted or 0, 'calibration problem')}, which bound its error "
        f"rate by {each.upper_bound or 0:.1%}, within the {100 * found.epsilon:g}% asked for. It also "
        f"accepts {tested} held back as a test, with {counted(each.test_errors, 'error')}."
    )


def _figures(coverage: Coverage) -> dict[str, str]:
    shares = {"proved answers right": coverage.selected.accuracy, "most-voted right": coverage.votes.accuracy}
    counts = {
        f"{plural(coverage.problems, 'problem')} judged": f"{coverage.problems:,}",
        "with a proof": f"{coverage.proved:,}",
    }
    return counts | {name: f"{share:.1%}" for name, share in shares.items() if share is not None}


def _panels(found: Certification) -> list[Panel]:
    unlabelled = "" if found.coverage.votes.problems else "No judged problem has a gold answer."
    unproved = "" if any(each.winner.problems for each in found.cliff) else "No labelled problem has a proof."
    intervals = "with 95% Wilson intervals. Each bin's number of problems is on top."
    return [
        Panel(
            "risk",
            "Risk against coverage",
            unlabelled or figures.risk_against_coverage(found),
            "How often accepted answers are wrong as a rule is loosened. Only a ringed point is certified.",
        ),
        Panel(
            "cliff",
            "The coverage cliff",
            unlabelled or unproved or figures.cliff(found),
            f"Accuracy by the share of votes that is proved, {intervals}",
        ),
        Panel(
            "equal-votes",
            "What Lean adds to the votes",
            unlabelled or unproved or figures.equal_votes(found),
            f"Accuracy of the most-voted answer at equal agreement, {intervals}",
        ),
    ]
