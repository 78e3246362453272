"""From a brief to new versions of the required declarations."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random

from refold.events.checks import Stage, Task
from refold.runtime.models.base import Attempt, Brief
from refold.runtime.provers.lean.blocks import column, placed, sequence, under
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.faults import Proof, refuted
from refold.runtime.provers.lean.goals import printed_goal
from refold.runtime.provers.lean.mending import mended
from refold.runtime.provers.lean.planning import FAMILIES, Plan
from refold.runtime.provers.lean.portfolios import is_portfolio, portfolio
from refold.runtime.verifiers.lean.text.outline import PLACEHOLDERS, THEOREMS, Command, differing, outline
from refold.runtime.verifiers.lean.text.tokens import words

_CONTINUING = ("local", "multi_error")
_FROM_NOTHING = ("reconstruct", "restart")
_NO_PROOF = PLACEHOLDERS | {":=", "by", "exact", "(", ")"}
_context = lru_cache(maxsize=32)(Context)


def propose(brief: Brief, rng: Random) -> str | None:
    names = [each.name for each in outline(brief.task.text) if each.name in brief.task.required]
    versions = [_proofs(brief.task, attempt) for attempt in (brief.parent, *brief.tried[::-1])]
    written = []
    for name in names:
        context = _context(brief.task.text, name)
        history = [proofs[name] for proofs in versions if name in proofs]
        margin = " " * column(context.text, context.target.start)
        written.append(margin + _declaration(Plan(brief, context, history, rng), len(names)))
    return "\n\n".join(written) or None


@lru_cache(maxsize=256)
def _proofs(task: Task, attempt: Attempt) -> dict[str, Proof]:
    text = attempt.text(task)
    required = [index for index, each in enumerate(outline(task.text)) if each.name in task.required]
    commands = differing(task.text, text, required)[1] if attempt.id else outline(text)
    return {each.name: Proof(text, each, attempt.check) for each in commands if each.name in task.required}


def _declaration(plan: Plan, required: int) -> str:
    history, target = plan.history, plan.context.target
    if _needs_rfl(history):
        return _with_body(plan.context, "rfl")
    if required > 1 and not plan.is_solved and (held := [proof for proof in history if proof.holds]):
        return held[0].source
    drafts = [] if _is_blank(target) else [proof for proof in history if _is_draft(proof)]
    if drafts and (plan.strategy not in _FROM_NOTHING or target.kind not in THEOREMS):
        return mended(
            min(drafts, key=lambda proof: (proof.check.stage == Stage.SYNTAX, len(proof.faults))), plan
        )
    return _with_body(plan.context, under("by", _from_nothing(plan)))


def _needs_rfl(history: Sequence[Proof]) -> bool:
    """A proof that holds but breaks the file: `dsimp` takes a lemma only if its proof is the word `rfl`."""
    breaks_file = any(proof.check.stage == Stage.CONTEXT for proof in history)
    return breaks_file and not any(_body(proof.command) == [":=", "rfl"] for proof in history[1:])


def _from_nothing(plan: Plan) -> str:
    goal = plan.context.goal
    moves = [*_continuation(plan), *plan.page(goal, refuted(plan.history))]
    if not _is_blank(plan.context.target):
        return portfolio(moves, "fail")
    family = next(name for name in FAMILIES[plan.strategy] if name != "analogy")
    partial = plan.moves(goal).partial(family)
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
    family = "close" if plan.strategy == "local" else "follow"
    goals = [plan.moves(printed_goal(each)) for each in faults[0].diagnostic.goals[:3]]
    moves = dict.fromkeys(move for each in goals for move in each.closing(family)[:6])
    return [sequence(*faults[0].passed, under("all_goals", portfolio(moves, "fail")))] if moves else []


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
    return bool(proof.faults) and not gave_up
