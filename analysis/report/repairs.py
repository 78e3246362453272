"""The report of a repair run, a fork run or an import."""

from collections.abc import Mapping, Sequence

from refold.analysis.fork_outcomes import Forks, fork_results, fork_tables
from refold.analysis.outlines.nodes import counted, plural, was
from refold.analysis.report import repair_figures as figures
from refold.analysis.report.audits import Audited, authority_section, prediction_section
from refold.analysis.report.comparisons import Compared
from refold.analysis.report.content import Panel, Report, Section, Standing, Summary, tallies
from refold.analysis.report.episodes import episode_listing
from refold.analysis.report.recordings import recordings
from refold.analysis.report.solves import solve_curves
from refold.analysis.report.spending import spend_figures, spend_section
from refold.analysis.report.standings import standings
from refold.analysis.statistics import LEVEL
from refold.analysis.status import Status, progress_table, sampling_tables
from refold.events.reader import Reader, Run
from refold.projections.process import Finished, finished_episodes
from refold.projections.roster import Roster

_INHERITED = "For the audit and the comparison of controllers, see the report of run {}."
_TERMS = {
    "episode": "one attempt at one task, in rounds of candidate proofs",
    "controller": "what chooses, in each round, the candidate to go on from",
    "family": "the tasks that come from one theorem, which statistics count as one",
}
_OUTCOME_TERMS = {
    "points": "percentage points of episodes solved",
    "p": "the chance of a difference this large if the two controllers were equally good",
    "calls charged": "the model calls that an episode used, even if another controller shared them",
}
_SAMPLING_TERMS = {
    "sampling": "independent attempts at a task, with no feedback from the verifier",
    "pass@k": "the chance that a task is solved within k calls",
}
_FORK_TERMS = {
    "fork": "a recorded episode, run again from one round with another candidate committed",
    "forced": "the fork that goes on from the other rule's choice",
    "control": "a twin that goes on from the recorded choice, to show what new replies alone change",
    "gain": "the first of the two solves the task, and the second does not",
    "harm": "the reverse",
    "consequential": "the share of forks that are gains or harms",
}


def repair_report(reader: Reader, run: Run, status: Status, audited: Audited) -> Report:
    roster = Roster(reader, run, rule=audited.rule)
    finished = {} if run.started.job == "fork" else finished_episodes(roster, priced=bool(status.dollars))
    ranked = standings(finished)
    if not status.finished:
        lack = "The run has no task to repair" if status.state == "complete" else "No episode has finished"
        headline, finding = f"{lack}, so there is nothing to conclude.", ""
        nothing = Panel("figures", "Outcomes, authority and prediction", "They count only finished episodes.")
        sections = [Section("Outcomes", "", [nothing], [progress_table(status)])]
    elif run.started.job == "fork":
        forks = fork_results(reader, run.id)
        headline, finding = _fork_headline(forks), _INHERITED.format(forks.sample.original)
        sections = [_forks(forks)]
    else:
        compared, authority = Compared(roster, finished, ranked), authority_section(reader, run, audited)
        headline, finding = _headline(status, compared, ranked), authority.finding
        panels = [_solves(finished), compared.panel()]
        sections = [Section("Outcomes", "", panels, [progress_table(status)], terms=_OUTCOME_TERMS)]
        sections += [_sampling(status)] if status.pass_at_k else []
        sections += [authority, prediction_section(roster)]
    summary = Summary(headline, [finding] if finding else [], _figures(roster, status), ranked, _TERMS)
    pools = recordings(roster, finished)
    calls = status.calls_charged if run.started.job == "fork" else status.calls_paid  # a fork inherits some
    return Report(summary, [*sections, spend_section(status)], episode_listing(roster, calls or 0), pools)


def _headline(status: Status, compared: Compared, ranked: Sequence[Standing]) -> str:
    unit = "episode" if status.state == "complete" else "finished episode"
    solved = f"{status.solved:,} of {counted(status.finished, unit)} {was(status.solved)} solved"
    if not compared.found:
        return f"{solved}."
    verdict, best = compared.verdict(), ranked[0]
    if len(ranked) > 2 and best.rate > ranked[1].rate:
        leads = f"{best.controller} did best, with {best.solved:,} of {counted(best.finished, unit)} solved"
        own = verdict.removeprefix(f"{best.controller} ")
        return f"{leads}; {verdict}." if own == verdict else f"{leads}, and {own}."
    return f"{solved}, and {verdict}."


def _fork_headline(forks: Forks) -> str:
    effect = forks.against_control or forks
    if effect.consequential is None:
        return forks.conclusion
    made = counted(effect.gains + effect.harms + effect.unchanged, "fork")
    counts = f"In {made}, the other choice gained {counted(effect.gains, 'solve')} and lost {effect.harms:,}"
    if effect.family_p > LEVEL:
        return f"{counts}, which does not show that it is better or worse."
    return f"{counts}, so it is {'better' if effect.gains > effect.harms else 'worse'} than the recorded one."


def _figures(roster: Roster, status: Status) -> dict[str, str]:
    starts = roster.starts.values()
    solved = {"solved": f"{status.solved / status.finished:.0%}"} if status.finished else {}
    finished = {f"{plural(status.finished, 'episode')} finished": f"{status.finished:,}"}
    counts = {"task": len({each.task for each in starts}), "family": len({each.family for each in starts})}
    return solved | finished | tallies(counts) | spend_figures(status)


def _solves(finished: Mapping[str, Sequence[Finished]]) -> Panel:
    curves = solve_curves(finished)
    plot = figures.solves_against_calls(curves) if curves else "The import has outcomes and no rounds."
    caption = "The share of finished episodes solved within so many calls. Lines may coincide."
    return Panel("solves", "Solves against calls", plot, caption)


def _sampling(status: Status) -> Section:
    caption = "For sampling, the rate is estimated from all its draws. Spend counts up to the first solve."
    panels = [
        Panel(
            f"pass-by-{unit}", f"Solves against {unit}", figures.pass_against(status.pass_at_k, unit), caption
        )
        for unit, field in figures.COST_FIELDS.items()
        if all(getattr(point, field) for point in status.pass_at_k)
    ]
    return Section("pass@k", "", panels, sampling_tables(status), terms=_SAMPLING_TERMS)


def _forks(found: Forks) -> Section:
    plot = "Only controls have finished." if found.consequential is None else figures.fork_effects(found)
    caption = "Each is set against the recorded episode, unless its label names the control."
    panel = Panel("forks", "Gains and harms", plot, caption)
    return Section("Forks", "", [panel], fork_tables(found), terms=_FORK_TERMS)
