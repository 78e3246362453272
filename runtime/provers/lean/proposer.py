"""From a brief to new versions of the required declarations."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random

from refold.events.checks import Stage, Task
from refold.runtime.models.base import Attempt, Brief
from refold.runtime.provers.lean.blocks import column, placed, sequence, under
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.effort import capped, is_cut_short
from refold.runtime.provers.lean.faults import Proof, refuted, rewritten
from refold.runtime.provers.lean.goals import printed_goal
from refold.runtime.provers.lean.mending import mended
from refold.runtime.provers.lean.planning import FAMILIES, Plan
from refold.runtime.provers.lean.portfolios import is_portfolio, portfolio
from refold.runtime.verifiers.lean.library import Library
from refold.runtime.verifiers.lean.text.outline import PLACEHOLDERS, THEOREMS, Command, outline
from refold.runtime.verifiers.lean.text.tokens import words

_CONTINUING = ("local", "multi_error", "rewrite")
_FROM_NOTHING = ("reconstruct", "restart")
_NO_PROOF = PLACEHOLDERS | {":=", "by", "exact", "(", ")"}
_context = lru_cache(maxsize=32)(Context)


def propose(brief: Brief, rng: Random, library: Library | None = None) -> str | None:
    """Without the `library` of the imports, it draws on the file alone."""
    names = [each.name for each in outline(brief.task.text) if each.name in brief.task.required]
    versions = [_proofs(brief.task, attempt) for attempt in (brief.parent, *brief.tried[::-1])]
    original = Attempt(None, 0, 0, "", brief.baseline) if brief.baseline else brief.parent
    originals = {} if original.id else _proofs(brief.task, original)
    is_second = brief.j % 2 == 0 and len(brief.tried) < brief.j - 1  # the call before it is not yet checked
    written = []
    for name in names:
        history = [proofs[name] for proofs in versions if name in proofs]
        context = _context(brief.task.text, name, library, _first_goal(originals.get(name)))
        plan = Plan(brief.strategy, brief.j, context, history, rng, is_second=is_second)
        margin = " " * column(context.text, context.target.start)
        written.append(margin + _declaration(plan, originals.get(name), len(names)))
    return "\n\n".join(written) or None


def _proofs(task: Task, attempt: Attempt) -> dict[str, Proof]:
    return {each.command.name: each for each in rewritten(task, attempt)}


def _first_goal(original: Proof | None) -> str:
    """As Lean printed it, if the task's proof fails at once."""
    faults = original.faults if original and original.command.kind in THEOREMS else []
    first = (each.diagnostic for each in faults[:1] if each.failing and not any(each.address))
    return next((each.goals[0] for each in first if each and each.goals), "")


def _declaration(plan: Plan, original: Proof | None, required: int) -> str:
    history, context = plan.history, plan.context
    if _needs_rfl(history) or "intros" in context.missing_tactics:  # a `prelude` may import no tactic
        return _with_body(context, "rfl")
    if required > 1 and not plan.is_solved and (held := [proof for proof in history if proof.holds]):
        return held[0].source
    drafts = list(filter(_is_draft, history)) or ([original] if original and original.faults else [])
    keeps_a_proof = plan.strategy not in _FROM_NOTHING or context.target.kind not in THEOREMS
    if drafts and keeps_a_proof and not _is_blank(context.target):
        draft = min(drafts, key=lambda proof: (proof.check.stage == Stage.SYNTAX, len(proof.faults)))
        return mended(draft, plan)
    return capped(_with_body(context, under("by", _from_nothing(plan))), context, history)


def _needs_rfl(history: Sequence[Proof]) -> bool:
    """A proof that holds but breaks the file: `dsimp` takes a lemma only if its proof is the word `rfl`."""
    breaks_file = any(proof.check.stage == Stage.CONTEXT for proof in history)
    return breaks_file and not any(_body(proof.command) == [":=", "rfl"] for proof in history[1:])


def _from_nothing(plan: Plan) -> str:
    goal = plan.context.goal
    moves = [*_continuation(plan), *plan.page(goal, refuted(plan.history))]
    if not _is_blank(plan.context.target):
        return portfolio(moves, "fail")
    partial = plan.moves(goal).partial(FAMILIES[plan.strategy])
    return sequence(partial, "all_goals sorry") if _only_sketches(plan) else portfolio(moves, partial)


def _only_sketches(plan: Plan) -> bool:
    """Now and then, once a proof is known or the first round has failed, an outline with holes is offered."""
    if plan.is_solved:
        return plan.rng.random() < 0.25
    return plan.strategy == "multi_error" and len(plan.history) > 1 and plan.rng.random() < 0.15


def _continuation(plan: Plan) -> list[str]:
    """The parent's partial proof, followed by moves for the goals that Lean says it leaves."""
    faults = (
        plan.history[0].faults if plan.history and plan.strategy in _CONTINUING and not plan.is_solved else []
    )
    if len(faults) != 1 or faults[0].failing or not faults[0].diagnostic:
        return []
    left = [printed_goal(each) for each in faults[0].diagnostic.goals[:2]]
    if [each.target for each in left] == [plan.context.printed_target]:  # it got nowhere
        return []
    goals = map(plan.moves, left)
    moves = dict.fromkeys(move for each in goals for move in each.closing("follow"))
    move = sequence(*faults[0].passed, under("all_goals", portfolio(moves, "fail")))
    return [move] if moves and plan.is_new(move) else []


def _with_body(context: Context, proof: str) -> str:
    target = context.target
    statement = context.text[target.start : target.tokens[target.body - 1].end]
    return f"{statement} := {placed(proof, column(context.text, target.start))}"


def _body(command: Command) -> list[str]:
    return words(command.tokens[command.body :])


def _is_blank(command: Command) -> bool:
    return all(word in _NO_PROOF or word.startswith("missing_proof_") for word in _body(command))


def _is_draft(proof: Proof) -> bool:
    """Whether it still holds the task's own proof, with something in it to mend."""
    steps = proof.blocks[1].steps if len(proof.blocks) > 1 else []
    gave_up = len(steps) == 1 and is_portfolio(steps[0]) and _body(proof.command)[-2:] == ["|", "fail"]
    return bool(proof.faults) and not gave_up and not is_cut_short(proof)
