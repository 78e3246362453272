"""A judged problem's tree in words."""

from collections.abc import Iterator

from refold.analysis.outlines.code import code
from refold.analysis.outlines.nodes import Field, Node, Passage, Tone, counted, shortened
from refold.analysis.tables import cell_text
from refold.events.judging import Probe, ProofTried
from refold.projections.coverage import Status
from refold.projections.problem_tree import Branch, ProblemTree, Statement

_TONES: dict[Status, Tone] = {
    "proved": "good",
    "refuted": "bad",
    "typechecked": "plain",
    "timeout": "warn",
    "illtyped": "bad",
    "unformalized": "plain",
}
_FINDINGS: dict[Probe, str] = {
    "vacuous": "flagged: its hypotheses prove False",
    "rival": "flagged: it holds for another answer",
    "circular": "flagged: it assumes what it claims",
    "unrelated": "flagged: it uses none of the problem's numbers",
    "trivial": "trivial: its two sides compute to the same",
}


def proof_status(tree: ProblemTree) -> tuple[str, Tone]:
    if tree.diagnostics is None:
        return "not judged yet", "plain"
    if tree.diagnostics.selected is not None:
        return "proved", "good"
    return ("conflict", "warn") if tree.diagnostics.c_prf else ("no proof", "plain")


def problem_outline(tree: ProblemTree, most: int | None = None) -> Node:
    """No passage is longer than `most` characters."""
    found = tree.diagnostics
    figures = {"C_typ": found.c_typ, "C_prf": found.c_prf, "M": found.margin} if found else {}
    gold = "no gold answer" if tree.gold is None else f"gold answer {tree.gold}"
    return Node(
        tree.problem,
        *proof_status(tree),
        detail=" · ".join(filter(None, (tree.subject, gold))),
        fields=tuple(Field(name, cell_text(value)) for name, value in figures.items()),
        passages=(Passage("prose", "Problem", shortened(tree.text, most)),),
        children=tuple(_branch(each, found.selected if found else None, most) for each in tree.classes),
    )


def _branch(branch: Branch, selected: str | None, most: int | None) -> Node:
    found = branch.answer_class
    said = [f"{counted(branch.votes, 'vote')} ({found.weight:.0%})"]
    if found.answer is None:
        return Node("No answer", detail=said[0])
    if found.correct is not None:
        said.append("right" if found.correct else "wrong")
    return Node(
        f"Answer {found.answer}",
        found.status,
        _TONES[found.status],
        " · ".join(said),
        "selected" if found.answer == selected else "",
        children=tuple(_statement(each, most) for each in branch.statements),
    )


def _statement(statement: Statement, most: int | None) -> Node:
    findings = dict.fromkeys(_FINDINGS[probe.probe] for probe in statement.probes if probe.holds)
    return Node(
        f"Statement {statement.draft}",
        statement.status,
        "warn" if statement.flagged else _TONES[statement.status],
        " · ".join(findings),
        passages=tuple(_passages(statement, most)),
    )


def _passages(statement: Statement, most: int | None) -> Iterator[Passage]:
    for check in statement.checks:
        if check.statement:
            title = "Repaired" if check.repaired else "As written"
            if check.template and check.template != check.statement:
                yield code("Written without the answer", f"theorem claim {check.template}", "lean", most)
                title = "With this answer put in"
            claim = f"{check.preamble}\n\ntheorem claim {check.statement}".lstrip()
            yield code(title, claim, "lean", most)
        if check.detail:
            yield Passage("messages", "Diagnostics", shortened(check.detail, most))
    if statement.attempts:
        tried = "\n".join(map(_attempt, statement.attempts))
        yield Passage("messages", "Proofs tried", shortened(tried, most))


def _attempt(attempt: ProofTried) -> str:
    verdict = "refuted" if attempt.refuted else "not refuted" if attempt.negated else attempt.verdict
    if attempt.repair_episode:
        return f"{verdict}: episode {attempt.repair_episode}\n{attempt.proof}".rstrip()
    return f"{verdict} in {attempt.seconds:.2f} s: {attempt.proof}"
