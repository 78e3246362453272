"""Two controllers, paired by task, model and seed, with the family as the unit of inference."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from refold.analysis import confounds, statistics
from refold.analysis.equal_cost import AtEqualCost, at_equal_cost, equal_cost_table, is_sampling
from refold.analysis.outlines.nodes import counted
from refold.analysis.power import FamiliesNeeded, families_needed, power_table
from refold.analysis.statistics import LEVEL, Interval
from refold.analysis.tables import Table, span
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.reader import Reader, Run
from refold.events.runs import WITH_CONTROLLERS
from refold.projections.process import Finished, Process, condition, finished_episodes, total_process
from refold.projections.roster import Roster
from refold.projections.scope import Scope, controllers_of, find_controller, pick_controllers, pick_run
from refold.projections.selective import Authority

NAMED = 5  # unpaired episodes that a table names

Pair = tuple[Finished, Finished]


class Episodes(Record, frozen=True):
    """The finished episodes of one controller."""

    roster: Roster
    controller: str
    finished: Sequence[Finished]


class Side(Record, frozen=True):
    label: str
    scope: Scope
    unpaired: tuple[str, ...]  # finished episodes with no finished partner
    process: Process  # of the paired episodes
    authority: Authority | None  # of a selective controller


class Comparison(Record, frozen=True):
    solved_a: int
    solved_b: int
    pairs: int
    families: int
    difference: float  # a minus b, in points
    interval: Interval | None  # 95%, in points; None with one family
    sign_flip_p: float
    smallest_p: float  # that this many families allow
    differing_families: int
    only_a: int
    only_b: int
    mcnemar_p: float  # descriptive: it takes episodes to be independent
    a: Side
    b: Side
    confounds: tuple[str, ...]  # how the two differ besides their rule
    conclusion: str
    equal_cost: Sequence[AtEqualCost] = ()  # when one side is sampling
    power: Sequence[FamiliesNeeded] = ()


def compare(
    reader: Reader, a: str, b: str, *, run: str | None = None, seed: int = 0, power: Sequence[float] = ()
) -> Comparison:
    """Each of `a` and `b` is a controller, `RUN:CONTROLLER`, or a run that has one controller.

    `power` holds differences, in points, for which to say how many families would detect them.
    """
    run = run or _latest_with_both(reader, a, b)
    arm_a, arm_b = _find_arm(reader, a, run), _find_arm(reader, b, run)
    (run_a, name_a), (run_b, name_b) = arm_a, arm_b
    if arm_a == arm_b:
        raise RefoldError(
            f"both sides are {name_a} of run {run_a.id}. Name two, as in r1:{name_a} r2:{name_a}."
        )
    roster_a = Roster(reader, run_a)
    roster_b = roster_a if run_b == run_a else Roster(reader, run_b)
    ours, theirs = (
        Episodes(roster, name, finished_episodes(roster, [name])[name])
        for roster, name in ((roster_a, name_a), (roster_b, name_b))
    )
    return compare_episodes(ours, theirs, seed=seed, power=power)


def compare_episodes(
    ours: Episodes, theirs: Episodes, *, seed: int = 0, power: Sequence[float] = ()
) -> Comparison:
    reader = ours.roster.reader
    arm_a, arm_b = (ours.roster.run, ours.controller), (theirs.roster.run, theirs.controller)
    (run_a, name_a), (run_b, name_b) = arm_a, arm_b
    labels = (name_a, name_b) if run_a == run_b else (f"{run_a.id}:{name_a}", f"{run_b.id}:{name_b}")
    pairs = _pair(ours.finished, theirs.finished)
    if not pairs:
        raise RefoldError(
            f"{labels[0]} and {labels[1]} finished no episode of the same task, model and seed."
        )
    totals, sizes = _by_family(pairs)
    interval = statistics.cluster_bootstrap(totals, sizes, seed=seed)
    difference, p = 100 * sum(totals) / len(pairs), statistics.sign_flip_test(totals)
    only_a = sum(x.solved > y.solved for x, y in pairs)
    only_b = sum(x.solved < y.solved for x, y in pairs)
    return Comparison(
        solved_a=sum(x.solved for x, _ in pairs),
        solved_b=sum(y.solved for _, y in pairs),
        pairs=len(pairs),
        families=len(sizes),
        difference=difference,
        interval=interval and (100 * interval[0], 100 * interval[1]),
        sign_flip_p=p,
        smallest_p=statistics.smallest_p(len(sizes)),
        differing_families=sum(map(bool, totals)),
        only_a=only_a,
        only_b=only_b,
        mcnemar_p=statistics.sign_test(only_a, only_b),
        a=_side(labels[0], ours, [x for x, _ in pairs]),
        b=_side(labels[1], theirs, [y for _, y in pairs]),
        confounds=(
            *confounds.between_controllers(*arm_a, *arm_b),
            *confounds.between_runs(reader, run_a, run_b),
        ),
        conclusion=_conclude(labels, difference, p, len(sizes)),
        equal_cost=at_equal_cost(reader, arm_a, arm_b, seed=seed)
        if is_sampling(arm_a) or is_sampling(arm_b)
        else (),
        power=[families_needed(totals, sizes, points) for points in power],
    )


def _latest_with_both(reader: Reader, a: str, b: str) -> str | None:
    runs = (run for run in reversed(reader.runs()) if run.started.job in ("repair", "import"))
    return next((run.id for run in runs if find_controller(run, a) and find_controller(run, b)), None)


def _find_arm(reader: Reader, text: str, default_run: str | None) -> tuple[Run, str]:
    runs = [run for run in reader.runs() if run.started.job in WITH_CONTROLLERS]
    named = {name for run in runs for name in (run.id, run.started.name) if name}
    prefix, _, name = text.partition(":")
    if prefix in named and not any(find_controller(run, text) for run in runs):
        run = reader.run(prefix)
    elif default_run:
        run, name = pick_run(reader, default_run, "episodes to compare", controllers_of), text
    else:
        having = [
            run for run in runs if run.started.job in ("repair", "import") and find_controller(run, text)
        ]
        run, name = having[-1] if having else pick_run(reader, None, "episodes", controllers_of), text
    if run.started.job == "fork":
        raise RefoldError(f"run {run.id} is a fork run. For its results, run `refold fork --results`.")
    first, *others = pick_controllers(run, [name] if name else [])
    if others:
        raise RefoldError(f"run {run.id} has several controllers. Name one, as in {run.id}:{first}.")
    return run, first


def _pair(ours: Sequence[Finished], theirs: Sequence[Finished]) -> list[Pair]:
    partners = _by_condition(theirs)
    pairs = [(x, partners[key]) for key, x in _by_condition(ours).items() if key in partners]
    for x, y in pairs:
        if x.started.family != y.started.family:
            raise RefoldError(
                f"task {x.started.task!r} is in the family {x.started.family!r} on one side and "
                f"{y.started.family!r} on the other. Give it the same family in both runs."
            )
    return pairs


def _by_condition(episodes: Sequence[Finished]) -> dict[tuple[str, str, int], Finished]:
    found: dict[tuple[str, str, int], Finished] = {}
    for episode in episodes:
        first = found.setdefault(condition(episode.started), episode)
        if first is not episode:
            raise RefoldError(
                f"episodes {first.name!r} and {episode.name!r} have the same task, model and seed, "
                "so they cannot be paired. Import them with a seed column that tells them apart."
            )
    return found


def _by_family(pairs: Sequence[Pair]) -> tuple[list[int], list[int]]:
    """Each family's solves by a minus those by b, and its pairs."""
    steps = defaultdict(list)
    for x, y in pairs:
        steps[x.started.family].append(x.solved - y.solved)
    return [sum(family) for family in steps.values()], [len(family) for family in steps.values()]


def _side(label: str, own: Episodes, paired: list[Finished]) -> Side:
    names = {episode.name for episode in paired}
    unpaired = tuple(_describe(episode) for episode in own.finished if episode.name not in names)
    authority = None
    if parts := [episode.authority for episode in paired if episode.authority]:
        decisions, overrides = sum(each.decisions for each in parts), sum(each.overrides for each in parts)
        authority = Authority(decisions, overrides, parts[0].target)
    process = total_process(paired)
    if is_sampling((own.roster.run, own.controller)):  # a draw goes on from nothing
        process = replace(process, frontier_states=None, recoveries=None)
    return Side(label, own.roster.scope([own.controller]), unpaired, process, authority)


def _describe(episode: Finished) -> str:
    started = episode.started
    return f"{episode.name} ({started.task}, {started.model}, seed {started.seed})"


def _conclude(labels: tuple[str, str], difference: float, p: float, families: int) -> str:
    if p <= LEVEL:
        better, worse = labels if difference > 0 else labels[::-1]
        return f"{better} beats {worse} by {abs(difference):.1f} points (family-level p = {p:.3g})."
    least = statistics.smallest_p(families)
    said = (
        f"No difference is established at the {LEVEL} level (family-level p = {p:.3g}), which is not "
        "evidence of equivalence."
    )
    if least > LEVEL:
        return f"{said} The tasks are of {counted(families, 'family')}, too few to establish any difference."
    return f"{said} To see how many families would detect one, run `refold compare --power`."


def comparison_tables(result: Comparison) -> list[Table]:
    a, b = result.a, result.b
    rows: list[Sequence[object]] = [
        ("solved", result.solved_a, result.solved_b),
        ("solved by it alone", result.only_a, result.only_b),
    ]
    for count in Process.__struct_fields__:
        values = getattr(a.process, count), getattr(b.process, count)
        if values != (None, None):
            rows.append((count.replace("_", " "), *values))
    rows.append(("unpaired, left out", len(a.unpaired), len(b.unpaired)))
    tests = [
        ("difference, points", round(result.difference, 1)),
        ("95% family bootstrap interval", span(result.interval, 1)),
        ("families", result.families),
        ("families that differ", result.differing_families),
        ("family sign-flip p, exact", result.sign_flip_p),
        ("smallest p for this many families", result.smallest_p),
        ("McNemar p, descriptive", result.mcnemar_p),
    ]
    besides = f" Besides their rule they differ in {'; '.join(result.confounds)}." if result.confounds else ""
    return [
        Table(
            f"Paired episodes: {result.pairs}", ("count", a.label, b.label), rows, f"{_note(a)} {_note(b)}"
        ),
        Table(f"{a.label} minus {b.label}", ("statistic", "value"), tests, result.conclusion + besides),
        *([equal_cost_table(result.equal_cost)] if result.equal_cost else []),
        *([power_table(result.power, result.families)] if result.power else []),
    ]


def _note(side: Side) -> str:
    said = [str(side.scope)]
    if side.unpaired:
        more = f" and {len(side.unpaired) - NAMED} more (see --json)" if len(side.unpaired) > NAMED else ""
        said.append(f"Unpaired: {', '.join(side.unpaired[:NAMED])}{more}.")
    if side.authority:
        said.append(f"Its value {side.authority}.")
    return " ".join(said)
