"""Keeping a proof that someone wrote, and working only where it fails or has a hole."""

import re
from dataclasses import replace

from refold.runtime.provers.lean.blocks import after, column, placed, sequence, under
from refold.runtime.provers.lean.effort import capped
from refold.runtime.provers.lean.faults import Fault, Proof, refuted
from refold.runtime.provers.lean.goals import Goal, printed_goal
from refold.runtime.provers.lean.mends import advised, renamed, renamings, respellings, unknown_name
from refold.runtime.provers.lean.planning import Plan
from refold.runtime.provers.lean.portfolios import choice, portfolio
from refold.runtime.provers.lean.settling import Change, changed
from refold.runtime.verifiers.lean.text.outline import CLAUSES, PLACEHOLDERS, THEOREMS

MAX_FAULTS = 12  # in one call
MAX_MENDS = 32  # of one step
MAX_COPIED = 20_000  # characters of the steps after a fault, over all the moves that must run them again
_COMMENT = re.compile(r" *--[^\r\n]*")


def mended(proof: Proof, plan: Plan) -> str:
    """The declaration, with a portfolio at each fault, and a cap on its work."""
    command, changes, position = proof.command, [], proof.command.start
    for fault in proof.faults[:MAX_FAULTS]:
        if fault.offset > position and (change := _change(proof, fault, plan)) and change[0] >= position:
            start, position, fragment = change
            changes.append((start, position, placed(fragment, column(proof.text, start))))
    declaration = changed(proof.text[: command.end], changes)[command.start :]
    target = plan.context.target
    lines = plan.context.text.count("\n", target.body_start, target.end)
    return capped(declaration, plan.context, plan.history, len(changes), lines)


def _change(proof: Proof, fault: Fault, plan: Plan) -> Change | None:
    closers = plan.page(_goal(fault, plan), refuted(plan.history, fault.address))
    if fault.hole_end:
        return fault.offset, fault.hole_end, _filling(fault, closers)
    if not fault.failing:
        return _continued(proof, fault, closers)
    if (renewed := advised(proof, fault.failing)) != fault.failing:
        fault = replace(fault, failing=renewed, rest=advised(proof, fault.rest), is_advised=True)
    if any(fault.offset < hole < fault.anchor.block.end for hole in proof.holes):
        return _step_alone(proof, fault, plan)
    return _step_and_rest(proof, fault, closers, plan)


def _continued(proof: Proof, fault: Fault, closers: list[str]) -> Change:
    """Every step ran and goals are left, so the portfolio goes after the last."""
    end = fault.anchor.block.end
    comment = _COMMENT.match(proof.text, end, proof.command.end)
    ran = sequence(*fault.passed) + (comment[0] if comment else "")
    fragment = sequence(ran, portfolio(_on_every_goal(fault, closers), "skip"))
    return fault.anchor.start, comment.end() if comment else end, _as_one(fault, fragment)


def _step_alone(proof: Proof, fault: Fault, plan: Plan) -> Change | None:
    """A placeholder follows. Every copy of it would have to be filled, so the rest is not copied."""
    anchor, step = fault.anchor, fault.failing
    if anchor.block.is_term or fault.passed or not PLACEHOLDERS.isdisjoint(step.split()):
        return None
    names = renamings(unknown_name(proof, step), step, plan.context, _goal(fault, plan))
    steps = [*(renamed(step, *pair) for pair in names), *respellings(step, plan.context)]
    return anchor.start, anchor.end, choice([*steps, "skip"])


def _step_and_rest(proof: Proof, fault: Fault, closers: list[str], plan: Plan) -> Change | None:
    anchor, block = fault.anchor, fault.anchor.block
    step = f"exact {fault.failing}" if block.is_term else fault.failing
    unknown = unknown_name(proof, step)
    names = renamings(unknown, step, plan.context, _goal(fault, plan))
    fragment = sequence(*fault.passed, _replacement(fault, step, names, closers, plan))
    if not block.is_term:
        return anchor.start, block.end, _as_one(fault, fragment)
    if fault.claim and proof.text[anchor.end : anchor.end + 1] in "\r\n":
        return anchor.start, anchor.end, under("by", fragment)
    if block not in proof.blocks:  # a term inside a step, or among a definition's data
        return anchor.start, anchor.end, under("(by", fragment) + ")"
    is_whole_term = anchor.head not in CLAUSES and block.opener.text in (":=", "=>")
    return (anchor.start, anchor.end, under("by", fragment)) if is_whole_term else None


def _filling(fault: Fault, closers: list[str]) -> str:
    """For a placeholder. The fallback is `skip`, as even a `sorry` that is never reached is refused."""
    fragment = portfolio(closers, "skip")
    if fault.anchor.block.is_term or fault.failing not in PLACEHOLDERS:
        return under("(by", fragment) + ")"
    return after("(· ", fragment) + ")" if fault.rest else _as_one(fault, fragment)


def _as_one(fault: Fault, fragment: str) -> str:
    return after("(", fragment) + ")" if fault.anchor.block.opener.text == "<;>" else fragment


def _goal(fault: Fault, plan: Plan) -> Goal:
    if not any(fault.address) and plan.context.target.kind in THEOREMS:
        return plan.context.goal
    printed = fault.diagnostic.goals[0] if fault.diagnostic and fault.diagnostic.goals else ""
    if fault.claim:
        return printed_goal(f"{printed.partition('⊢')[0]}⊢ {fault.claim}")
    stated = plan.context.goal
    return printed_goal(printed) if printed else Goal(stated.locals, stated.target, text=stated.text)


def _on_every_goal(fault: Fault, closers: list[str]) -> list[str]:
    if not fault.diagnostic or len(fault.diagnostic.goals) < 2 or not closers:
        return closers
    return [under("all_goals", portfolio(closers, "fail"))]


def _replacement(
    fault: Fault, step: str, names: list[tuple[str, str]], closers: list[str], plan: Plan
) -> str:
    """For the failing step and the rest of its block: small changes first, then moves that need no rest."""
    whole, rest = step + fault.rest, fault.rest.lstrip("; \n")
    mends = [whole] if fault.is_advised else []
    mends += [renamed(whole, *pair) for pair in names]
    mends += [rest or "skip", *(each + fault.rest for each in respellings(step, plan.context))]
    failed = refuted(plan.history, fault.address)
    untried = [mend for mend in dict.fromkeys(mends) if mend not in failed]
    moves = untried[: min(MAX_MENDS, MAX_COPIED // len(whole))]
    if rest and closers:  # the rest may be for other goals
        moves.append(sequence(under("focus", portfolio(closers, "fail")), rest))
    moves += _on_every_goal(fault, closers)
    # Any new name that makes the step itself go through uncovers the next error.
    steps = [renamed(step, *pair) for pair in names] if rest and "\n" not in step else []
    return portfolio(moves, sequence(choice([*steps, step]), rest))
