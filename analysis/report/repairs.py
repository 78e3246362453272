"""The report of a repair run, a fork run or an import."""

from refold.analysis.fork_outcomes import Forks, fork_results, fork_tables
from refold.analysis.outlines.nodes import counted
from refold.analysis.report import repair_figures as figures
from refold.analysis.report.audits import Audited, authority_section, prediction_section
from refold.analysis.report.comparisons import Compared
from refold.analysis.report.content import Panel, Report, Section, Summary
from refold.analysis.report.episodes import episode_listing
from refold.analysis.report.solves import solve_curves
from refold.analysis.report.spending import spend_figures, spend_section
from refold.analysis.status import Status, progress_table, sampling_tables
from refold.events.errors import RefoldError
from refold.events.reader import Reader, Run
from refold.events.runs import WITH_CONTROLLERS
from refold.projections.transcript import Transcript

_INHERITED = "A fork inherits its early rounds, so the audit and the comparisons are those of run {}."


def repair_report(reader: Reader, run: Run, status: Status, audited: Audited) -> Report:
    if run.started.job not in WITH_CONTROLLERS:
        raise RefoldError(
            f"run {run.id} ({run.started.job}) has no episodes to report on. See `refold status`."
        )
    transcript = Transcript(reader, run, rule=audited.rule)
    if not status.finished:
        lack = "The run has no task to repair" if status.state == "complete" else "No episode has finished"
        headline, finding = f"{lack}, so there is nothing to conclude.", ""
        nothing = Panel("figures", "Outcomes, authority and prediction", "They count only finished episodes.")
        sections = [Section("Outcomes", "", [nothing], [progress_table(status)])]
    elif run.started.job == "fork":
        forks = fork_results(reader, run.id)
        headline, finding = forks.conclusion, _INHERITED.format(forks.sample.original)
        sections = [_forks(forks)]
    else:
        compared, authority = Compared(reader, run), authority_section(reader, run, audited)
        headline, finding = _headline(status, compared), authority.finding
        outcomes = Section("Outcomes", "", [_solves(transcript), compared.panel()], [progress_table(status)])
        sections = [authority, outcomes] if finding else [outcomes, authority]
        sections += [_sampling(status)] if status.pass_at_k else []
        sections.append(prediction_section(reader, run))
    summary = Summary(headline, [finding] if finding else [], _figures(transcript, status))
    return Report(summary, [*sections, spend_section(status)], episode_listing(transcript))


def _headline(status: Status, compared: Compared) -> str:
    unit = "episode" if status.state == "complete" else "finished episode"
    verb = "was" if status.solved == 1 else "were"
    solved = f"{status.solved:,} of {counted(status.finished, unit)} {verb} solved"
    return f"{solved}, and {compared.verdict()}." if compared.found else f"{solved}."


def _figures(transcript: Transcript, status: Status) -> dict[str, str]:
    starts = transcript.starts.values()
    solved = {"solved": f"{status.solved / status.finished:.0%}"} if status.finished else {}
    counts = {
        "episodes finished": status.finished,
        "tasks": len({each.task for each in starts}),
        "families": len({each.family for each in starts}),
    }
    return solved | {name: f"{count:,}" for name, count in counts.items()} | spend_figures(status)


def _solves(transcript: Transcript) -> Panel:
    curves = solve_curves(transcript)
    plot = figures.solves_against_calls(curves) if curves else "The import has outcomes and no rounds."
    caption = "The share of finished episodes solved within so many calls. Lines may coincide."
    return Panel("solves", "Solves against calls", plot, caption)


def _sampling(status: Status) -> Section:
    caption = "Sampling's is the unbiased estimate from all its draws. Spend counts up to the first solve."
    panels = [
        Panel(
            f"pass-by-{unit}", f"Solves against {unit}", figures.pass_against(status.pass_at_k, unit), caption
        )
        for unit, field in figures.COST_FIELDS.items()
        if all(getattr(point, field) for point in status.pass_at_k)
    ]
    return Section("Beside sampling", "", panels, sampling_tables(status))


def _forks(found: Forks) -> Section:
    plot = "Only controls have finished." if found.consequential is None else figures.fork_effects(found)
    caption = "Against the recorded outcome, unless said otherwise. A control keeps the recorded choice."
    return Section("Forks", "", [Panel("forks", "Gains and harms", plot, caption)], fork_tables(found))
