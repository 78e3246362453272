"""Signatures from a Lean task's imports: what a model would look up before it mends a proof."""

from collections.abc import Iterator, Sequence

from anyio import to_thread

from refold.events.checks import Task
from refold.runtime.episodes.help.base import Fact
from refold.runtime.models.base import Attempt
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.faults import Proof, unfinished
from refold.runtime.provers.lean.goals import Goal, printed_goal
from refold.runtime.provers.lean.mends import UNKNOWN
from refold.runtime.provers.lean.premises import ranked
from refold.runtime.verifiers.lean.library import Library, library_of
from refold.runtime.verifiers.lean.text.tokens import tokenize, words

DECLARATIONS, GOALS, UNKNOWN_NAMES = 3, 3, 5  # the first so many are looked at
NEAR_MATCHES, USED, DEFINITIONS, PREMISES = 3, 6, 6, 16  # and so many are shown

Wanted = tuple[str, str]
"""A heading, and a constant's full name."""


async def retrieve(task: Task, parent: Attempt) -> Sequence[Fact]:
    library = await library_of(task)
    headings: dict[str, str] = {}
    for heading, name in await to_thread.run_sync(lambda: list(_wanted(task, parent, library))):
        headings.setdefault(name, heading)
    signatures = await library.signatures(headings)
    return [Fact(headings[name], name, signature) for name, signature in signatures.items()]


def _wanted(task: Task, parent: Attempt, library: Library) -> Iterator[Wanted]:
    proofs = unfinished(task, parent)[:DECLARATIONS]
    contexts = [Context(proof.text, proof.command.name, library) for proof in proofs]
    goals = [
        (context, goal)
        for proof, context in zip(proofs, contexts, strict=True)
        for goal in _goals(proof, context)
    ]
    for proof, context in zip(proofs, contexts, strict=True):
        yield from _near_matches(proof, context, library)
    for proof, context in zip(proofs, contexts, strict=True):
        yield from _used(proof, context, library)
    for context, goal in goals:
        for each in library.definitions(goal.text, context.namespaces, -(-DEFINITIONS // len(goals))):
            yield "Definitions in the goal", each.name
    for context, goal in goals:
        imported = (each.premise for each in ranked(context, goal) if each.premise.is_imported)
        for premise in [each for each in imported if each.is_theorem][: -(-PREMISES // len(goals))]:
            yield "Lemmas that may help", premise.full_name


def _goals(proof: Proof, context: Context) -> list[Goal]:
    printed = dict.fromkeys(goal for _, each in proof.diagnostics for goal in each.goals)
    return [*map(printed_goal, printed)][:GOALS] or [context.goal]


def _near_matches(proof: Proof, context: Context, library: Library) -> Iterator[Wanted]:
    """A sketch keeps Lean's complaints in comments, so the proof's own text is read too."""
    said = "\n".join([*(error.message for _, error in proof.errors), proof.source])
    unknown = (name for name in UNKNOWN.findall(said) if not name.startswith("missing_proof_"))
    for name in list(dict.fromkeys(unknown))[:UNKNOWN_NAMES]:
        for each in library.similar(name, _goals(proof, context)[0].text, context.namespaces, NEAR_MATCHES):
            yield f"`{name}` does not exist. The nearest names", each.name


def _used(proof: Proof, context: Context, library: Library) -> Iterator[Wanted]:
    said = (word for fault in proof.faults for word in words(tokenize(fault.failing)))
    found = (library.resolve(word, context.namespaces) for word in dict.fromkeys(said))
    for each in [each for each in found if each and each.kind == "theorem"][:USED]:
        yield "Lemmas that the failing steps use", library.replacement(each.name) or each.name
