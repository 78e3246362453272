"""Keeping a proof that someone wrote, and working only where it fails or has a hole."""

from refold.runtime.models.tactics.lean.blocks import after, column, placed, sequence, under
from refold.runtime.models.tactics.lean.faults import Fault, Proof, refuted_at
from refold.runtime.models.tactics.lean.goals import Goal, printed_goal
from refold.runtime.models.tactics.lean.library import PLACEHOLDERS
from refold.runtime.models.tactics.lean.mends import renamed, renamings, respellings
from refold.runtime.models.tactics.lean.planning import PAGE, Plan
from refold.runtime.models.tactics.lean.portfolios import choice, portfolio
from refold.runtime.verifiers.lean.outline import CLAUSES

MAX_FAULTS = 12  # in one call
MAX_COPIED = 20_000  # characters of the steps after a fault, over all the moves that must run them again

Change = tuple[int, int, str]


def mended(proof: Proof, plan: Plan) -> str:
    """The declaration, with a portfolio at each fault."""
    pieces, position = [], proof.command.start
    for fault in proof.faults[:MAX_FAULTS]:
        if fault.offset > position and (change := _change(proof, fault, plan)) and change[0] >= position:
            start, end, fragment = change
            pieces += [proof.text[position:start], placed(fragment, column(proof.text, start))]
            position = end
    return "".join([*pieces, proof.text[position : proof.command.end]])


def _change(proof: Proof, fault: Fault, plan: Plan) -> Change | None:
    anchor, block = fault.anchor, fault.anchor.block
    goal = _goal(fault, plan)
    closers = plan.page(goal, refuted_at(fault.address, plan.history))
    if fault.is_hole and (block.is_term or fault.failing not in PLACEHOLDERS):
        filled = under("(by", portfolio(closers, "sorry")) + ")"
        return fault.offset, fault.offset + len("sorry"), filled
    if block.is_term:
        if anchor.head in CLAUSES or (block.parent is None and block.opener.text != ":="):
            return None
        return anchor.start, anchor.end, under("by", _replacement(proof, fault, goal, closers, plan))
    if fault.is_hole:
        fragment = portfolio(closers, "sorry")
        if fault.rest or block.opener.text == "<;>":
            fragment = after("(· ", fragment) + ")"
        return anchor.start, anchor.end, sequence(*fault.passed, fragment)
    if fault.failing:
        fragment = sequence(*fault.passed, _replacement(proof, fault, goal, closers, plan))
    else:
        fragment = sequence(*fault.passed, portfolio(_on_every_goal(fault, closers), "skip"))
    return anchor.start, block.end, after("(", fragment) + ")" if block.opener.text == "<;>" else fragment


def _goal(fault: Fault, plan: Plan) -> Goal:
    if not any(fault.address):
        return plan.library.goal
    if fault.diagnostic and fault.diagnostic.goals:
        return printed_goal(fault.diagnostic.goals[0])
    return Goal(plan.library.goal.locals, plan.library.goal.target)


def _on_every_goal(fault: Fault, closers: list[str]) -> list[str]:
    if not fault.diagnostic or len(fault.diagnostic.goals) < 2 or not closers:
        return closers
    return [under("all_goals", portfolio(closers, "fail"))]


def _replacement(proof: Proof, fault: Fault, goal: Goal, closers: list[str], plan: Plan) -> str:
    """For the failing step and the rest of its block: small changes first, then moves that need no rest."""
    step = f"exact {fault.failing}" if fault.anchor.block.is_term else fault.failing
    rest = fault.rest
    names = renamings(proof, fault, plan.library, goal)
    mends = [renamed(step + rest, *pair) for pair in names]
    mends += [rest.lstrip("; \n") or "skip", *(each + rest for each in respellings(step))]
    refuted = refuted_at(fault.address, plan.history)
    untried = [mend for mend in dict.fromkeys(mends) if mend not in refuted]
    moves = untried[: min(2 * PAGE, MAX_COPIED // len(step + rest))] if plan.strategy != "multi_error" else []
    if rest and closers:  # the rest may be for other goals
        moves.append(sequence(after("· ", portfolio(closers, "fail")), rest.lstrip("; \n")))
    else:
        moves += closers
    if rest:
        moves += _on_every_goal(fault, closers)
    # Any new name that makes the step itself go through uncovers the next error.
    steps = [renamed(step, *pair) for pair in names] if rest and "\n" not in step else []
    return portfolio(moves, sequence(choice([*steps, step]), rest.lstrip("; \n")))
