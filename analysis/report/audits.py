"""The sections that ask whether a score steers, and whether it predicts."""

from refold.analysis.authority import audit_tables
from refold.analysis.outlines.episodes import named
from refold.analysis.outlines.nodes import counted
from refold.analysis.prediction import predict_solves, prediction_tables
from refold.analysis.report import repair_figures as figures
from refold.analysis.report.content import Panel, Section, reason_from
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.reader import Reader, Run
from refold.projections.funnel import Audit, audit
from refold.projections.roster import Roster
from refold.projections.rules import parse_rule

_GATED = "No recorded outcome could differ, as the rule is gated: it always prefers a verified candidate."
_FORK = "To learn whether other choices would solve more, run `refold fork`."
_TERMS = {
    "authority": "how much a score changes which candidate is chosen",
    "pool": "the candidates of one round, of which the rule commits (chooses) one",
    "rule": "fields compared from left to right; the greater value wins, or the lesser after a minus",
    "selection": "the candidate that a pool commits",
    "path": "all the selections of one episode",
    "latent disagreement": "a pool with no verified candidate, where the score alone would select another",
    "gated": "a rule that starts with v,i, and so prefers a verified candidate to any other",
    "promoted": "with the score moved to third place, after v and i",
}
_PREDICTION_TERMS = {
    "AUC": "the chance that a solved episode scores above an unsolved one; 0.5 is guessing",
    "held-out families": "a third of the families, set aside to check what the development families suggest",
    "proposal entropy": "how varied the words of the proof are",
}


class Audited(Record, frozen=True):
    """What `refold audit` would be given."""

    score: str | None = None  # None: credit, if the run has it
    controller: str | None = None
    rule: str | None = None


def authority_section(reader: Reader, run: Run, audited: Audited) -> Section:
    """An audit that was asked for by name must succeed. The default one may give way to its reason."""
    score = audited.score or "c"
    try:
        found = audit(reader, score, run=run.id, controller=audited.controller, rule=audited.rule)
    except RefoldError as error:
        if audited != Audited():
            raise
        return _no_authority(reason_from(error, reader))
    if not found.multi_candidate:
        return _no_authority(found.conclusion)
    rule = f"{'assumed rule' if found.rule_assumed else 'rule'} `{found.rule}`"
    imported = run.started.job == "import"
    name = named(found.score, imported)
    lead = f"Does {name} steer anything under the {rule}? {found.scope}"
    finding = _finding(found, name, parse_rule(found.rule, run.started.fields).gated, imported)
    return Section("Authority", lead, _authority_panels(found, imported), finding=finding, terms=_TERMS)


def _finding(found: Audit, name: str, gated: bool, imported: bool) -> str:
    controller, choices = found.scope.controllers[0], counted(found.multi_candidate, "choice")
    if found.departures:
        return f"Whether the score {name} mattered in {controller} is unknown. {found.conclusion}"
    if found.rank is None:
        return f"The score did not matter in {controller}, whose rule does not use {name}."
    said = (
        f"The score {'mattered' if found.removed.selections else 'did not matter'} in {controller}: "
        f"without {name}, {found.removed.selections:,} of its {choices} between candidates would differ"
    )
    if gated and found.rank > 2:
        forkable = found.removed.selections and not imported
        return f"{said}. {_GATED} {_FORK}" if forkable else f"{said}. {_GATED}"
    return f"{said}, and {found.removed.outcomes:,} of {counted(found.episodes, 'recorded outcome')}."


def _no_authority(reason: str) -> Section:
    panel = Panel("funnel", "Funnel, deciding fields and authority by rank", reason)
    return Section("Authority", panels=[panel])


def _authority_panels(found: Audit, imported: bool) -> list[Panel]:
    fields, ranks, funnel = audit_tables(found)
    return [
        Panel(
            "funnel",
            f"The funnel of {named(found.score, imported)}",
            figures.funnel(found),
            "Where the score could matter, and what changes when it is removed or promoted to third place. "
            "No recorded outcome can change while v and i rank first.",
            [funnel],
        ),
        Panel(
            "deciding-fields",
            "Deciding fields",
            figures.deciding_fields(found, imported),
            "For each pool of two or more candidates, the field that singled out the winner.",
            [fields],
        ),
        Panel(
            "authority",
            "Authority by rank",
            figures.authority_by_rank(found),
            "What would change if the score were moved to another place in the rule. At its own place "
            "nothing changes. In the shaded places it would come before v or i.",
            [ranks],
        ),
    ]


def prediction_section(roster: Roster) -> Section:
    name, title = "auc", "The first call as a predictor"
    if not roster.run.started.fields:
        return Section("Prediction", panels=[Panel(name, title, "The import has outcomes and no rounds.")])
    try:
        found = predict_solves(roster)
    except RefoldError as error:
        return Section("Prediction", panels=[Panel(name, title, reason_from(error, roster.reader))])
    if all(skill.auc is None for sample in found.samples for skill in sample.features.values()):
        reason = "An AUC takes both solved and unsolved episodes in one sample."
        return Section("Prediction", panels=[Panel(name, title, reason)])
    caption = "A point is missing where all episodes were solved, or none was."
    panel = Panel(name, title, figures.auc(found), caption)
    lead = "Does the first call of an episode tell whether it will be solved?"
    return Section("Prediction", lead, [panel], prediction_tables(found), terms=_PREDICTION_TERMS)
