"""Whether proved statements say what their problems ask: by the probes, and by a reader's labels."""

import random
from collections import defaultdict
from itertools import chain, zip_longest
from typing import get_args

from refold.analysis.judging.evidence import judge_run
from refold.analysis.statistics import Interval, wilson
from refold.analysis.tables import Table
from refold.events.base import Record, digest
from refold.events.judging import Probe
from refold.events.reader import Reader
from refold.projections.judging import ProblemState, StatementState


class Proof(Record, frozen=True):
    key: str  # names it in a spreadsheet, where an id such as 007 would not survive
    problem: str
    answer_class: int
    draft: int
    text: str
    answer: str
    statement: str
    stratum: str
    faithful: bool | None


class Stratum(Record, frozen=True):
    name: str
    proofs: int
    labelled: int
    faithful: int
    interval: Interval | None


class Faithfulness(Record, frozen=True):
    strata: list[Stratum]
    estimate: float | None  # the faithful share of all proofs; None until every stratum has a label


def proofs(reader: Reader, run: str | None = None) -> list[Proof]:
    found, states = judge_run(reader, run)
    proved = [
        (name, state, place, draft)
        for name, state in states.items()
        for place, draft in sorted(state.drafts.items())
        if draft.proof and state.judged
    ]
    texts = reader.texts({state.listed.text for _, state, _, _ in proved})
    return [_proof(found.id, *each, texts[each[1].listed.text]) for each in proved]


def _proof(
    run: str, name: str, state: ProblemState, place: tuple[int, int], draft: StatementState, text: str
) -> Proof:
    assert state.classed
    label, checked = state.classed.classes[place[0]], draft.checks[-1]
    statement = (
        f"{checked.preamble}\n\ntheorem claim {checked.statement}" if checked.preamble else checked.statement
    )
    held = {probe.probe for probe in draft.probes if probe.holds}
    finding = next((probe for probe in get_args(Probe) if probe in held), "no finding")
    outcome = {True: "right answer", False: "wrong answer", None: "no gold"}[label.correct]
    key = "p" + digest(run, name, str(place), statement)[:16]
    faithful = draft.label.faithful if draft.label else None
    return Proof(key, name, *place, text, label.answer or "", statement, f"{finding}, {outcome}", faithful)


def _by_stratum(found: list[Proof]) -> dict[str, list[Proof]]:
    strata = defaultdict(list)
    for proof in found:
        strata[proof.stratum].append(proof)
    return dict(sorted(strata.items()))


def audit_sheet(found: list[Proof], size: int, seed: int = 0) -> Table:
    """Unlabelled proofs, drawn from each stratum in turn. It hides what the probes and the gold say."""
    draw = random.Random(seed)
    strata = _by_stratum([proof for proof in found if proof.faithful is None]).values()
    in_turn = chain.from_iterable(zip_longest(*(draw.sample(members, len(members)) for members in strata)))
    sample = [proof for proof in in_turn if proof][:size]
    draw.shuffle(sample)
    rows = [(each.key, each.problem, each.text, each.answer, each.statement, "", "") for each in sample]
    return Table("", ("key", "id", "problem", "answer", "statement", "faithful", "note"), rows)


def faithfulness(found: list[Proof]) -> Faithfulness:
    strata = []
    for name, members in _by_stratum(found).items():
        labels = [proof.faithful for proof in members if proof.faithful is not None]
        strata.append(Stratum(name, len(members), len(labels), sum(labels), wilson(sum(labels), len(labels))))
    if not strata or not all(each.labelled for each in strata):
        return Faithfulness(strata, None)
    return Faithfulness(
        strata, sum(each.proofs * each.faithful / each.labelled for each in strata) / len(found)
    )
