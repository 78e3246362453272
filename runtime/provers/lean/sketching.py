"""A failing proof as a sketch: the steps that Lean accepts, and `sorry` for the others."""

from collections.abc import Iterator

from refold.runtime.provers.lean.blocks import column, placed, sequence
from refold.runtime.provers.lean.faults import Fault, Proof
from refold.runtime.provers.lean.settling import Change
from refold.runtime.verifiers.lean.text.outline import PLACEHOLDERS
from refold.runtime.verifiers.lean.text.tokens import words

NOTE_CHARS = 300
_EMPTY = PLACEHOLDERS | {":=", "by", "all_goals", "skip", "(", ")"}


def holes(proof: Proof) -> Iterator[Change]:
    """For each error. A failing step goes with the rest of its block, and a comment keeps what Lean said."""
    placeholders = set(proof.holes)
    for fault in proof.faults:
        if fault.offset in placeholders:
            continue
        anchor, block = fault.anchor, fault.anchor.block
        if block.is_term:
            yield anchor.start, anchor.end, f"{_note(fault)} sorry".lstrip()
            continue
        many = fault.failing or (fault.diagnostic and len(fault.diagnostic.goals) > 1)
        hole = "all_goals sorry" if many and (fault.rest or not fault.failing) else "sorry"
        kept = [step for step in fault.passed if step != "skip"]
        fragment = sequence(*kept, _note(fault), hole)
        if kept and block.opener.text == "<;>":
            fragment = f"({placed(fragment, 1)})"
        yield anchor.start, block.end, placed(fragment, column(proof.text, anchor.start))


def is_only_a_hole(proof: Proof) -> bool:
    return _EMPTY.issuperset(words(proof.command.tokens[proof.command.body :]))


def _note(fault: Fault) -> str:
    if not fault.failing:
        return ""
    said = fault.diagnostic.message if fault.diagnostic else "it does not parse"
    was, why = (
        " ".join(text.split())[:NOTE_CHARS]
        for text in (fault.failing + fault.rest, said.partition("\n\n")[0])
    )
    # Neither may open or close a comment.
    return "/- " + f"was `{was}`; {why}".replace("/-", "/ -").replace("-/", "- /") + " -/"
