"""A judge run's problems, as the list that a reader filters and opens."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from refold.analysis.judging.decisions import SELECTORS, Certificate, Decision
from refold.analysis.outlines.nodes import Node, Passage, Tone, counted
from refold.analysis.outlines.problems import problem_outline, proof_status
from refold.analysis.report.content import Listing, Row, passage_chars
from refold.analysis.report.mathematics import formula, typeset
from refold.events.reader import Reader, Run
from refold.projections.judging import ProblemState
from refold.projections.problem_tree import Branch, ProblemTree, problem_trees

TITLE_CHARS = 160

_FACETS = ("decision", "proof", "reason", "subject")
_LEAD = "Open one to see the reason for its decision, its answers by votes, and their statements in Lean."
_NEEDS = {
    "c_typ": "a well-typed statement for {:.0%} of the votes",
    "c_prf": "a proof for {:.0%} of the votes",
    "votes": "{:.0%} of the votes for one answer",
}


def problem_listing(
    reader: Reader,
    run: Run,
    states: Mapping[str, ProblemState],
    decided: Sequence[Decision],
    certificate: Certificate | None,
) -> Listing:
    decisions = {each.id: each for each in decided}
    most = passage_chars(sum(1 + len(each.drafts) for each in states.values()))

    def entries() -> Iterator[tuple[Row, Node]]:
        for tree in problem_trees(reader, run.id, states):
            decision = decisions.get(tree.problem)
            node = _typeset(tree, _marked(tree, problem_outline(tree, most), decision))
            if decision:
                why = Passage("prose", "Decision", explain(tree, decision, certificate))
                node = replace(node, passages=(*node.passages, why))
            yield _row(tree, decision), node

    return Listing("problem", _LEAD, _FACETS, entries(), most, typeset=True)


def explain(tree: ProblemTree, decision: Decision, certificate: Certificate | None) -> str:
    """The decision in words, with the votes and the thresholds behind it."""
    verdict = {
        "accepted": f"Accepted {decision.answer}.",
        "abstained": f"Abstained: {decision.reason}.",
        "fallback": f"Fell back on {decision.answer}, with no guarantee: {decision.reason}.",
    }[decision.outcome]
    by_votes = certificate is not None and certificate.selector == "votes"
    needs = _needs(tree, certificate) if certificate else ""
    return " ".join(filter(None, (verdict, _votes(tree, by_votes), needs)))


def _votes(tree: ProblemTree, by_votes: bool) -> str:
    answered = [each for each in tree.classes if each.answer_class.answer is not None]
    proved = [] if by_votes else [each for each in answered if each.answer_class.status == "proved"]
    if not answered:
        return ""
    own = max(proved or answered, key=_votes_of)
    rival = max((each.votes for each in tree.classes if each is not own), default=0)
    which = "The proved answer" if proved else "The most-voted answer"
    share = f"{own.votes:,} of {counted(sum(map(_votes_of, tree.classes)), 'vote')}"
    against = f" against a rival's {rival:,}" if rival else ", and no rival"
    return f"{which}, {own.answer_class.answer}, has {share}{against}."


def _votes_of(branch: Branch) -> int:
    return branch.votes


def _needs(tree: ProblemTree, certificate: Certificate) -> str:
    selector, found = SELECTORS[certificate.selector], tree.diagnostics
    weights = (each.answer_class.weight for each in tree.classes if each.answer_class.answer is not None)
    has: dict[str, float | None] = {"votes": max(weights, default=0.0)}
    if found:
        has |= {"c_typ": found.c_typ, "c_prf": found.c_prf, "margin": found.margin}
    needs = ["exactly one proved answer"] if selector.source == "proof" else []
    for feature, threshold in zip(selector.features, certificate.thresholds, strict=True):
        value = has.get(feature)
        if feature == "margin":
            needs.append(_margin(threshold, value))
        elif threshold:
            here = "" if value is None else f" (here {value:.0%})"
            needs.append(f"{_NEEDS[feature].format(threshold)} or more{here}")
    return f"The rule needs {', and '.join(needs) or 'only an answer'}."


def _margin(least: float, margin: float | None) -> str:
    needed = "that it lead its rival" if least > 0 else "that it trail its rival"
    amount = f" by at {'least' if least > 0 else 'most'} {abs(least):.0%} of the votes"
    here = "" if margin is None else f" (here it {'trails' if margin < 0 else 'leads'} by {abs(margin):.0%})"
    return (needed + amount if least else "that it have at least as many votes as its rival") + here


def _marked(tree: ProblemTree, node: Node, decision: Decision | None) -> Node:
    """The answer that was given out is marked, and not one that was only proved."""
    given, word = (decision.answer, decision.outcome) if decision else (None, "")
    children = (
        replace(child, chosen=word if given and branch.answer_class.answer == given else "")
        for branch, child in zip(tree.classes, node.children, strict=True)
    )
    return replace(node, children=tuple(children))


def _typeset(tree: ProblemTree, node: Node) -> Node:
    def answer(branch: Branch, child: Node) -> Node:
        latex = branch.answer_class.answer or ""
        element = formula(latex) if "\\" in latex or "^" in latex else None
        return replace(child, typeset=("Answer ", element)) if element and "<" not in latex else child

    passages = tuple(replace(each, typeset=typeset(each.text)) for each in node.passages)
    return replace(node, passages=passages, children=tuple(map(answer, tree.classes, node.children)))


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
