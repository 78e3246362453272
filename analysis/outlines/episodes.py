"""An episode's tree in words."""

from collections.abc import Collection, Iterator
from functools import cache, lru_cache

from refold.analysis.outlines.code import change, code, messages
from refold.analysis.outlines.nodes import Field, Node, Passage, Tone, counted, shortened
from refold.events.repair import Miss
from refold.projections.fields import UNCHECKED_ERRORS
from refold.projections.tree import EpisodeTree, Override, Root, Round, Sibling

MEANINGS = {
    "v": "verified",
    "i": "integrity",
    "p": "progress",
    "e": "errors",
    "h": "placeholders",
    "n": "novelty",
    "r": "repeats",
    "c": "credit",
    "j": "call index",
}
_IMPORTED = ("v", "i", "j")  # the only columns to which an import gives a meaning
TONES: dict[str, Tone] = {
    "solved": "good",
    "unsolved": "bad",
    "failed": "bad",
    "rejected": "warn",
    "timeout": "warn",
    "interrupted": "warn",
    "open": "plain",
}
_MISSES: dict[Miss, str] = {
    "empty": "the reply has no usable code",
    "truncated": "the reply was cut off",
    "refused": "the model refused",
    "duplicate": "the same file as its sibling",
    "too_long": "the prompt does not fit the model",
}
_OVERRIDES: dict[Override, str] = {
    "fork": "forced by the fork",
    "value": "decided by the learned value",
    "unknown": "not the assumed rule's choice",
}


def meanings(fields: Collection[str], imported: bool) -> dict[str, str]:
    """Of those that are ours. An import's `r` may be anything."""
    return {field: MEANINGS[field] for field in (_IMPORTED if imported else MEANINGS) if field in fields}


@cache
def named(field: str, imported: bool) -> str:
    """A field with its meaning, if it is one of ours."""
    meaning = meanings([field], imported).get(field)
    return f"{field} ({meaning})" if meaning else field


def episode_outline(tree: EpisodeTree, most: int | None = None) -> Node:
    """No passage is longer than `most` characters."""
    children = [_task(tree.root, most)] if tree.root else []
    children += (_round(tree, each, most) for each in tree.rounds)
    title = f"{tree.episode}: {tree.task}"
    return Node(title, tree.outcome, TONES[tree.outcome], _about(tree), children=tuple(children))


def _about(tree: EpisodeTree) -> str:
    said = [tree.controller, tree.model, f"seed {tree.seed}"]
    if tree.family != tree.task:
        said.append(f"family {tree.family}")
    if tree.calls is not None:
        said.append(counted(tree.calls, "call"))
    if tree.rule:
        said.append(f"{'assumed rule' if tree.rule_assumed else 'rule'} {tree.rule}")
    if origin := tree.origin:
        said.append(f"{'control' if origin.control else 'fork'} of {origin.episode} at round {origin.round}")
    if tree.interruption:
        said.append(f"interrupted: {tree.interruption}")
    if not tree.rounds:
        said.append("no round is recorded")
    return " · ".join(said)


def _task(root: Root, most: int | None) -> Node:
    title = f"The file, from line {root.first_line}"
    excerpt = code(title, root.excerpt, root.language, most, root.check, root.first_line)
    detail = f"{root.language} · {', '.join(root.required)}"
    return Node("Task", detail=detail, passages=(excerpt, *messages(root.check, most)))


def _round(tree: EpisodeTree, decision: Round, most: int | None) -> Node:
    if decision.winner is None:
        said = ["no candidate"]
    elif decision.override:
        said = [_OVERRIDES[decision.override]]
    elif decision.decided_by:
        said = [f"decided by {named(decision.decided_by, tree.rule_assumed)}"]
    else:
        said = ["one candidate"]
    if not decision.adopted:
        said.append("the next round goes on from the earlier proof")
    siblings = (_sibling(tree, each, decision.decided_by, most) for each in decision.siblings)
    return Node(f"Round {decision.round}", detail=" · ".join(said), children=tuple(siblings))


def _sibling(tree: EpisodeTree, sibling: Sibling, decisive: str | None, most: int | None) -> Node:
    tone: Tone = "plain"
    if sibling.miss:
        badge = "no candidate"
    elif sibling.check:
        badge, tone = sibling.check.verdict, TONES[sibling.check.verdict]
    else:
        badge, tone = ("verified", "good") if sibling.fields["v"] else ("not verified", "bad")
    return Node(
        f"Call {sibling.j}",
        badge,
        tone,
        _provenance(sibling),
        "committed" if sibling.committed else "",
        _key(tree, sibling, decisive) if sibling.fields else (),
        tuple(_passages(sibling, tree.root.language if tree.root else "", most)),
    )


def _provenance(sibling: Sibling) -> str:
    if sibling.strategy is None:
        return ""
    parent = f"call {sibling.parent}" if sibling.parent else "the task"
    said = [f"{sibling.strategy.replace('_', '-')}, from {parent}"]
    if sibling.input_tokens or sibling.output_tokens:
        said.append(f"{sibling.input_tokens:,} tokens in, {sibling.output_tokens:,} out")
    if sibling.miss:
        said.append(_MISSES[sibling.miss])
    return " · ".join(said)


def _key(tree: EpisodeTree, sibling: Sibling, decisive: str | None) -> tuple[Field, ...]:
    """The rule's fields in its order, and then those that it ignores."""
    values = sibling.fields | {"j": sibling.j}
    order = tree.rule.replace("-", "").split(",") if tree.rule else []
    return tuple(
        _field(name, values[name], name == decisive, tree.rule_assumed)
        for name in dict.fromkeys((*order, *values))
    )


@lru_cache(1024)  # most values are small whole numbers
def _field(name: str, value: float, decisive: bool, imported: bool) -> Field:
    unchecked = name == "e" and value == UNCHECKED_ERRORS and not imported
    return Field(name, "unchecked" if unchecked else f"{value:z.6g}", decisive)


def _passages(sibling: Sibling, language: str, most: int | None) -> Iterator[Passage]:
    if sibling.diff is not None:
        yield change(sibling.diff, language, most, sibling.check)
    if sibling.check:
        yield from messages(sibling.check, most)
    if sibling.reply:
        yield Passage("reply", "Reply", shortened(sibling.reply, most))
