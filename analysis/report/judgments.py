"""The report of a judge run."""

from collections.abc import Iterator, Mapping, Sequence

from refold.analysis.judging.breakdowns import Coverage
from refold.analysis.judging.certification import Certification, certify
from refold.analysis.judging.decisions import Decision
from refold.analysis.judging.evidence import evidence_of
from refold.analysis.judging.judgment import Judgment, applied_certificate, recorded_judgment
from refold.analysis.judging.regimes import Target
from refold.analysis.judging.tables import acceptance, certification_tables, judgment_tables
from refold.analysis.outlines.nodes import Node, Tone, counted
from refold.analysis.outlines.problems import problem_outline, proof_status
from refold.analysis.report import judge_figures as figures
from refold.analysis.report.content import Listing, Panel, Report, Row, Section, Summary, passage_chars
from refold.analysis.report.spending import spend_figures, spend_section
from refold.analysis.status import Status
from refold.events.reader import Reader, Run
from refold.projections.judging import ProblemState, Refold, fold_problems
from refold.projections.problem_tree import ProblemTree, problem_trees

TITLE_CHARS = 160

_FACETS = ("decision", "proof", "reason", "subject")
_TERMS = (
    "C_typ and C_prf are the shares of a problem's votes whose answers have a well-typed statement and a "
    "proof. The margin M is the proved answer's share, less that of its strongest unproved rival."
)
_LEAD = "Open one to see its answers by votes, their statements in Lean, and the proofs that were tried."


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
        sections.insert(0, Section("Decisions", _TERMS, tables=judgment_tables(decided)))
    if status.spend:
        sections.append(spend_section(status))
    summary = Summary(headline, findings, _figures(found.coverage) | spend_figures(status))
    return Report(summary, sections, _listing(reader, run, states, decisions))


def _own_certificate(found: Certification, *, beside_stored: bool) -> list[Section]:
    labelled = bool(found.coverage.votes.problems)
    if beside_stored and not labelled:
        return []
    certificate, *tables = certification_tables(found, full=labelled)
    if beside_stored:  # its abstentions are not the ones that were recorded
        tables = [each for each in tables if len(each.columns) > 2]
    title = "What this run's own labels certify" if beside_stored else "Certificate"
    sections = [Section(title, _TERMS, _panels(found), [certificate])]
    if tables:
        sections.append(Section("Selectors", tables=sorted(tables, key=lambda each: len(each.columns) <= 2)))
    return sections


def _checked(decided: Judgment) -> list[str]:
    known = [each.correct for each in decided.decisions if each.guaranteed and each.correct is not None]
    said = (
        f"Of the accepted answers, {len(known):,} have a gold answer, and {sum(known):,} of those are right."
    )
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
    said = []
    for name, each in (("COVCAL", found), ("Votes alone", found.votes)):
        tested = f"{each.test_accepted:,} of {counted(found.problems.get('test', 0), 'test problem')}"
        outcome = (
            f"certified on the {each.cal_accepted or 0:,} calibration problems that it accepts, which "
            f"bound its error rate by {each.upper_bound or 0:.1%}. It then accepts {tested}, with "
            f"{counted(each.test_errors, 'error')}."
        )
        said.append(f"{name}: {outcome if each.certified else f'not certified. {each.why_not}'}")
    return [" ".join(said), *([f"Samples: {found.sampled_by}."] if found.sampled_by else [])]


def _figures(coverage: Coverage) -> dict[str, str]:
    shares = {"proved answers right": coverage.selected.accuracy, "most-voted right": coverage.votes.accuracy}
    counts = {"problems judged": f"{coverage.problems:,}", "with a proof": f"{coverage.proved:,}"}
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
            "Over all labelled problems, as a threshold is lowered. Only a ringed point has a certificate.",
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


def _listing(
    reader: Reader, run: Run, states: Mapping[str, ProblemState], decided: Sequence[Decision]
) -> Listing:
    decisions = {each.id: each for each in decided}
    most = passage_chars(sum(1 + len(each.drafts) for each in states.values()))

    def entries() -> Iterator[tuple[Row, Node]]:
        for tree in problem_trees(reader, run.id, states):
            yield _row(tree, decisions.get(tree.problem)), problem_outline(tree, most)

    return Listing("problem", _LEAD, _FACETS, entries(), most)


def _row(tree: ProblemTree, decision: Decision | None) -> Row:
    proof, _ = proof_status(tree)
    badge, reason = (decision.outcome, decision.reason) if decision else (proof, "")
    tone: Tone = "good" if decision and decision.guaranteed else "plain"
    if decision and decision.correct is False:
        badge, tone = f"{badge}, wrong", "bad"
    answer = f"answer {decision.answer}" if decision and decision.answer else reason
    facets = [badge], [proof], [reason] if reason else [], [tree.subject] if tree.subject else []
    title = " ".join(tree.text[:TITLE_CHARS].split()) + "…" * (len(tree.text) > TITLE_CHARS)
    return Row(tree.problem, title, " · ".join(filter(None, (tree.subject, answer))), badge, tone, facets)
