"""The report of a repair run, a fork run or an import."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

from refold.analysis.authority import audit_tables
from refold.analysis.comparison import Comparison, compare, comparison_tables
from refold.analysis.forks import fork_results, fork_tables
from refold.analysis.outlines.episodes import MEANINGS, TONES, episode_outline, named
from refold.analysis.outlines.nodes import counted, shortened
from refold.analysis.prediction import predict, prediction_tables
from refold.analysis.report import repair_figures as figures
from refold.analysis.report.content import Listing, Panel, Report, Row, Section, Summary, passage_chars
from refold.analysis.report.solves import solve_curves
from refold.analysis.report.spending import spend_figures, spend_section
from refold.analysis.statistics import LEVEL
from refold.analysis.status import Status, status_tables
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.reader import Reader, Run
from refold.projections.funnel import audit
from refold.projections.scope import controllers_of
from refold.projections.transcript import Transcript
from refold.projections.tree import EpisodeTree, episode_trees

MOST_PAIRS = 10  # past this, only the first controller is compared with the others

_FACETS = ("outcome", "controller", "model", "seed", "deciding field")
_KEY = (
    "Open one to see its rounds. A candidate's fields are in the rule's order, with the one that decided "
    f"outlined: {', '.join(f'`{field}` {meaning}' for field, meaning in MEANINGS.items())}."
)


class Audited(Record, frozen=True):
    """What `refold audit` would be given."""

    score: str | None = None  # None: credit, if the run has it
    controller: str | None = None
    rule: str | None = None


def repair_report(reader: Reader, run: Run, status: Status, audited: Audited) -> Report:
    transcript = Transcript(reader, run, rule=audited.rule)
    if run.started.job == "fork":
        forks = _forks(reader, run)
        headline, findings = (
            forks.finding,
            ["A fork's early rounds are inherited, so it has no audit of its own."],
        )
        sections = [forks]
    else:
        comparisons = _compare(reader, run) if status.finished else "No episode has finished."
        authority = _authority(reader, run, status, audited)
        headline, findings = _headline(status, comparisons), [authority.finding]
        sections = [_outcomes(transcript, status, comparisons), authority, _prediction(reader, run, status)]
    summary = Summary(headline, list(filter(None, findings)), _figures(transcript, status))
    return Report(summary, [*sections, spend_section(status)], _listing(transcript))


def _headline(status: Status, comparisons: Sequence[Comparison] | str) -> str:
    if not status.finished:
        return "No episode has finished, so there is nothing to conclude."
    unit = "episode" if status.state == "complete" else "finished episode"
    verb = "was" if status.solved == 1 else "were"
    solved = f"{status.solved:,} of {counted(status.finished, unit)} {verb} solved"
    if isinstance(comparisons, str):
        return f"{solved}."
    clear = [each for each in comparisons if each.sign_flip_p * len(comparisons) <= LEVEL]
    if not clear:
        return f"{solved}, and no difference between the controllers is established."
    widest = max(clear, key=lambda each: abs(each.difference))
    better, worse = (widest.a, widest.b) if widest.difference > 0 else (widest.b, widest.a)
    return f"{solved}, and {better.label} beats {worse.label} by {abs(widest.difference):.1f} points."


def _figures(transcript: Transcript, status: Status) -> dict[str, str]:
    starts = transcript.starts.values()
    solved = {"solved": f"{status.solved / status.finished:.0%}"} if status.finished else {}
    counts = {
        "episodes finished": status.finished,
        "tasks": len({each.task for each in starts}),
        "families": len({each.family for each in starts}),
    }
    return solved | {name: f"{count:,}" for name, count in counts.items()} | spend_figures(status)


def _compare(reader: Reader, run: Run) -> list[Comparison] | str:
    names = list(controllers_of(run))
    pairs = list(combinations(names, 2))
    if len(pairs) > MOST_PAIRS:
        pairs = pairs[: len(names) - 1]
    found, reason = [], "The run has one controller, and a comparison takes two."
    for a, b in pairs:
        try:
            found.append(compare(reader, f"{run.id}:{a}", f"{run.id}:{b}"))
        except RefoldError as error:
            reason = _reason(reader, error)
    return found or reason


def _outcomes(transcript: Transcript, status: Status, comparisons: Sequence[Comparison] | str) -> Section:
    curves = solve_curves(transcript)
    without = "The import has outcomes and no rounds." if status.finished else "No episode has finished."
    solves = Panel(
        "solves",
        "Solves against calls",
        figures.solves_against_calls(curves) if curves else without,
        "The share of finished episodes solved within so many calls. Siblings are charged together.",
    )
    return Section("Outcomes", "", [solves, _forest(comparisons)], status_tables(status)[:1])


def _forest(comparisons: Sequence[Comparison] | str) -> Panel:
    panel = partial(Panel, "comparisons", "Controllers compared")
    if isinstance(comparisons, str):
        return panel(comparisons)
    said = ["Paired by task, model and seed, with 95% family bootstrap intervals and exact family-level p."]
    if len(comparisons) > 1:
        said.append(f"Each p stands alone; the headline corrects for {len(comparisons)} comparisons.")
    if all(each.interval is None for each in comparisons):
        said.append("One family gives no interval, and no test can succeed.")
    else:
        said.append("A large p is not evidence of equivalence.")
    if confounds := dict.fromkeys(text for each in comparisons for text in each.confounds):
        said.append(f"Besides their rule, some differ in {'; '.join(confounds)}.")
    tables = [table for each in comparisons for table in comparison_tables(each)]
    return panel(figures.forest(comparisons), " ".join(said), tables)


def _authority(reader: Reader, run: Run, status: Status, audited: Audited) -> Section:
    def missing(reason: str) -> Section:
        return Section(
            "Authority", "", [Panel("funnel", "Funnel, deciding fields and authority by rank", reason)]
        )

    try:
        found = audit(
            reader, audited.score or "c", run=run.id, controller=audited.controller, rule=audited.rule
        )
    except RefoldError as error:
        if audited != Audited():
            raise
        return missing(_reason(reader, error))
    if not found.multi_candidate:
        return missing(found.conclusion if status.finished else "No episode has finished.")
    fields, ranks, funnel = audit_tables(found)
    score, assumed = named(found.score), "assumed " * found.rule_assumed
    panels = [
        Panel(
            "funnel",
            f"The funnel of {score}",
            figures.funnel(found),
            "Where the score could matter, and what changes when it is removed or promoted to third place.",
            [funnel],
        ),
        Panel(
            "deciding-fields",
            "Deciding fields",
            figures.deciding_fields(found),
            "In each pool of two or more, the first field of the rule to leave one candidate.",
            [fields],
        ),
        Panel(
            "authority",
            "Authority by rank",
            figures.authority_by_rank(found),
            "Recorded choices that change with the score at each rank. Ungated ranks are above v or i.",
            [ranks],
        ),
    ]
    lead = f"Does {score} steer anything under the {assumed}rule `{found.rule}`? {found.scope}"
    finding = f"Audit of {score} in {found.scope.controllers[0]}. {found.conclusion}"
    return Section("Authority", lead, panels, finding=finding)


def _prediction(reader: Reader, run: Run, status: Status) -> Section:
    panel = partial(Panel, "auc", "The first call as a predictor")
    try:
        found = predict(reader, run=run.id)
    except RefoldError as error:
        return Section("Prediction", "", [panel(_reason(reader, error))])
    if all(skill.auc is None for sample in found.samples for skill in sample.features.values()):
        return Section(
            "Prediction", "", [panel("An AUC takes both solved and unsolved episodes in one sample.")]
        )
    caption = "How well the first call's features tell a solve. A missing point had only one outcome."
    return Section(
        "Prediction", found.conclusion, [panel(figures.auc(found), caption)], prediction_tables(found)
    )


def _forks(reader: Reader, run: Run) -> Section:
    found = fork_results(reader, run.id)
    plot = "No fork has finished." if found.consequential is None else figures.fork_effects(found)
    caption = "Against the recorded outcome, unless said otherwise. A control keeps the recorded choice."
    return Section(
        "Forks", "", [Panel("forks", "Gains and harms", plot, caption)], fork_tables(found), found.conclusion
    )


def _reason(reader: Reader, error: RefoldError) -> str:
    text = str(error).removeprefix(f"{reader.path}: ")
    return text[0].upper() + text[1:] if text.startswith(("run ", "the ", "episodes ")) else text


def _listing(transcript: Transcript) -> Listing:
    most = passage_chars(len(transcript.replies))
    trees = episode_trees(transcript, partial(shortened, most=most))
    return Listing(
        "episode", _KEY, _FACETS, ((_row(tree), episode_outline(tree, most)) for tree in trees), most
    )


def _row(tree: EpisodeTree) -> Row:
    deciding = [named(each.decided_by) for each in tree.rounds if each.decided_by]
    facets = [tree.outcome], [tree.controller], [tree.model], [str(tree.seed)], deciding
    family = "" if tree.family == tree.task else f" · {tree.family}"
    detail = f"{tree.controller} · {tree.model} · seed {tree.seed}{family}"
    return Row(tree.episode, tree.task, detail, tree.outcome, TONES[tree.outcome], facets)
