"""Replays and audits as tables."""

from collections.abc import Sequence
from operator import attrgetter

from refold.analysis.tables import Table
from refold.projections.funnel import GATED, Audit, Variant
from refold.projections.replay import Replay

_COUNTS = {
    "episodes": "episodes",
    "rounds with a pool": "rounds",
    "multi-candidate pools": "multi_candidate",
    "changed selections": "changed_selections",
    "changed paths": "changed_paths",
    "solved, as recorded": "solved_recorded",
    "solved, as replayed": "solved_replayed",
    "changed outcomes": "changed_outcomes",
    "exact episodes": "exact",
    "off-policy episodes": "off_policy",
}
_FUNNEL = {
    "multi-candidate pools": "multi_candidate",
    "holding a verified candidate": "holding_verified",
    "latent disagreements": "latent_disagreements",
    "ranking reaches the score": "reaching_score",
    "removed: changed selections": "removed.selections",
    "removed: changed paths": "removed.paths",
    "removed: changed outcomes": "removed.outcomes",
    "promoted: changed selections": "promoted.selections",
    "promoted: changed paths": "promoted.paths",
    "promoted: changed outcomes": "promoted.outcomes",
}
_TERMS = (
    "A pool is the candidates of one round, a selection is the one that is committed, and a path is all the "
    "selections of an episode. A disagreement is latent if the pool has no verified candidate and the score "
    "alone would select another."
)
_CHANGES = ("changed selections", "paths", "outcomes")


def replay_tables(replay: Replay) -> list[Table]:
    columns = {"all rounds": replay, "until solved": replay.until_solved}
    parts = [*columns.items(), *(replay.by_controller.items() if len(replay.by_controller) > 1 else ())]
    headings, counts = zip(*parts, strict=True)
    decided = [(field, *(each.decided_by[field] for each in counts)) for field in replay.decided_by]
    return [
        Table(
            f"Replay under {replay.rule}", ("count", *headings), _rows(_COUNTS, counts), _replay_note(replay)
        ),
        Table("Pools that each field decides", ("field", *headings), decided),
    ]


def _replay_note(replay: Replay) -> str:
    notes = [str(replay.scope)]
    if not replay.gated:
        notes.append(
            "The rule is ungated: it does not start with v,i, so it can prefer a failure or a cheat."
        )
    elif not replay.changed_outcomes:
        notes.append(GATED)
    if replay.weights:
        notes.append("Other weights would also have led to other prompts, which a replay cannot show.")
    if replay.off_policy:
        notes.append(
            "An episode is off-policy if the model would have gone on from another candidate. "
            "To learn how those would have ended, run `refold fork`."
        )
    return " ".join(notes)


def audit_tables(audit: Audit) -> list[Table]:
    """The funnel comes last, so that the conclusion ends the output."""
    return [_fields(audit), _ranks(audit), _funnel(audit)]


def _fields(audit: Audit) -> Table:
    rows = []
    for rank, (field, decides) in enumerate(audit.decided_by.items(), 1):
        removal = audit.removed if rank == audit.rank else audit.without.get(field)
        changes = (removal.selections, removal.paths, removal.outcomes) if removal else (None, None, None)
        rows.append((rank, field, decides, audit.settled_by[field], *changes))
    notes = [str(audit.scope)]
    if audit.other_controllers:
        notes.append(f"To audit {' or '.join(audit.other_controllers)}, use --controller.")
    if audit.rule_assumed:
        notes.append("The rule is assumed, since an import records none. Give yours with --rule.")
    columns = ("rank", "field", "decides", "settles latent", "if removed: selections", *_CHANGES[1:])
    return Table(f"What each field of {audit.rule} decides", columns, rows, f"{' '.join(notes)}\n{_TERMS}")


def _ranks(audit: Audit) -> Table:
    def remark(variant: Variant) -> str:
        return "as audited" if variant.rule == audit.rule else "" if variant.gated else "ungated"

    rows = [(n, at.rule, at.selections, at.paths, at.outcomes, remark(at)) for n, at in audit.at_rank.items()]
    return Table(
        f"What would change with {audit.score} at each rank", ("rank", "rule", *_CHANGES, "note"), rows
    )


def _funnel(audit: Audit) -> Table:
    rows = _rows(_FUNNEL, (audit, audit.until_solved))
    return Table(
        f"The funnel of {audit.score}", ("count", "all rounds", "until solved"), rows, audit.conclusion
    )


def _rows(attributes: dict[str, str], results: Sequence[object]) -> list[Sequence[object]]:
    return [(label, *map(attrgetter(name), results)) for label, name in attributes.items()]
