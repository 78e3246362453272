"""An episode's tree in words."""

from collections.abc import Iterator

from refold.analysis.outlines.nodes import Field, Node, Passage, Tone, counted, shortened
from refold.events.checks import Check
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


def named(field: str) -> str:
    """A field with its meaning, if it is one of ours."""
    return f"{field} ({MEANINGS[field]})" if field in MEANINGS else field


def episode_outline(tree: EpisodeTree, most: int | None = None) -> Node:
    """No passage is longer than `most` characters."""
    order = [term.lstrip("-") for term in tree.rule.split(",")] if tree.rule else []
    children = [_task(tree.root, most)] if tree.root else []
    children += (_round(each, order, most) for each in tree.rounds)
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
    excerpt = Passage("code", f"The file, from line {root.first_line}", shortened(root.excerpt, most))
    detail = f"{root.language} · {', '.join(root.required)}"
    return Node("Task", detail=detail, passages=(excerpt, *_messages(root.check, most)))


def _round(decision: Round, order: list[str], most: int | None) -> Node:
    if decision.winner is None:
        said = ["no candidate"]
    elif decision.override:
        said = [_OVERRIDES[decision.override]]
    else:
        said = [f"decided by {named(decision.decided_by)}" if decision.decided_by else "one candidate"]
    if not decision.adopted:
        said.append("the incumbent stays")
    siblings = (_sibling(each, order, decision.decided_by, most) for each in decision.siblings)
    return Node(f"Round {decision.round}", detail=" · ".join(said), children=tuple(siblings))


def _sibling(sibling: Sibling, order: list[str], decisive: str | None, most: int | None) -> Node:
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
        _key(sibling, order, decisive) if sibling.fields else (),
        tuple(_passages(sibling, most)),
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


def _key(sibling: Sibling, order: list[str], decisive: str | None) -> tuple[Field, ...]:
    """The rule's fields in its order, and then those that it ignores."""
    values = sibling.fields | {"j": sibling.j}
    names = dict.fromkeys((*order, *values))
    return tuple(Field(name, _number(name, values[name]), name == decisive) for name in names)


def _number(field: str, value: float) -> str:
    return "unchecked" if field == "e" and value == UNCHECKED_ERRORS else f"{value:z.6g}"


def _passages(sibling: Sibling, most: int | None) -> Iterator[Passage]:
    if sibling.diff is not None:
        yield Passage("diff", "Change", shortened(sibling.diff, most) or "(none)")
    if sibling.check:
        yield from _messages(sibling.check, most)
    if sibling.reply:
        yield Passage("reply", "Reply", shortened(sibling.reply, most))


def _messages(check: Check, most: int | None) -> Iterator[Passage]:
    said = list(check.reasons)
    for each in check.diagnostics:
        said.append(f"{each.line}:{each.column}: {each.severity}: {each.message.rstrip()}")
        said += (goal for goal in each.goals if goal not in each.message)
    if said:
        yield Passage("messages", "Diagnostics", shortened("\n".join(said), most))
