"""What forcing another choice did to the outcome."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import asdict

from refold.analysis import confounds, statistics
from refold.analysis.outlines.nodes import counted
from refold.analysis.statistics import LEVEL, Interval
from refold.analysis.tables import Table, span
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.forks import ForksSampled
from refold.events.reader import Reader
from refold.events.repair import EpisodeFinished, EpisodeStarted
from refold.events.runs import Outcome

_RESAMPLING = "New replies change some outcomes whatever the choice. To tell the two apart, use --control."


class Fork(Record, frozen=True):
    """One point, and whether each of its episodes was solved. None: not finished, or not asked for."""

    family: str
    origin: str
    round: int
    episode: str
    recorded: bool
    forced: bool | None
    control: bool | None


class Effect(Record, frozen=True):
    """One set of outcomes against another, point by point."""

    gains: int
    harms: int
    unchanged: int
    consequential: float | None  # the share that are gains or harms
    wilson: Interval | None
    sign_p: float
    family_p: float  # the sign-flip test over families, for when one has several points


class Forks(Effect, frozen=True):
    """Its own effect is that of the forced choice against the recorded outcome, as in the paper."""

    run: str | None  # None: there was nothing to fork
    sample: ForksSampled
    unfinished: int  # episodes, left out
    against_control: Effect | None
    noise: Effect | None  # the control against the recorded outcome
    forks: tuple[Fork, ...]
    confounds: tuple[str, ...]  # what changed since the original run
    conclusion: str
    outcome: Outcome | None = None  # of the execution that has just made the forks


def fork_results(reader: Reader, run: str | None = None) -> Forks:
    """Of a fork run; by default the latest."""
    chosen = reader.run(run, ["fork"])
    if chosen.started.job != "fork":
        raise RefoldError(f"{reader.path}: run {chosen.id} holds no forks.")
    (sample,) = (at.event for at in reader.events(chosen.id, ForksSampled))
    starts = {at.episode or "": at.event for at in reader.events(chosen.id, EpisodeStarted)}
    origins = {name: started.origin for name, started in starts.items() if started.origin}
    solved = {at.episode: at.event.solved for at in reader.events(chosen.id, EpisodeFinished)}
    ends = reader.events(sample.original, EpisodeFinished, episodes={at.episode for at in origins.values()})
    recorded = {at.episode: at.event.solved for at in ends}
    controls = {
        starts[name].replicate: solved.get(name) for name, origin in origins.items() if origin.control
    }
    forks = [
        Fork(
            starts[name].family,
            at.episode,
            at.round,
            name,
            recorded[at.episode],
            solved.get(name),
            controls.get(starts[name].replicate),
        )
        for name, at in origins.items()
        if not at.control
    ]
    changed = confounds.between_runs(reader, reader.run(sample.original), chosen)
    return summarise(sample, chosen.id, forks, len(starts) - len(solved), changed)


def summarise(
    sample: ForksSampled,
    run: str | None = None,
    forks: Sequence[Fork] = (),
    unfinished: int = 0,
    changed: Sequence[str] = (),
) -> Forks:
    effect = _effect(forks, "forced", "recorded")
    controlled = any(fork.control is not None for fork in forks)
    against_control = _effect(forks, "forced", "control") if controlled else None
    return Forks(
        **asdict(effect),
        run=run,
        sample=sample,
        unfinished=unfinished,
        against_control=against_control,
        noise=_effect(forks, "control", "recorded") if controlled else None,
        forks=tuple(forks),
        confounds=tuple(changed),
        conclusion=_conclude(sample, effect, against_control),
    )


def _effect(forks: Sequence[Fork], of: str, against: str) -> Effect:
    steps, by_family = Counter[int](), Counter[str]()
    for fork in forks:
        new, old = getattr(fork, of), getattr(fork, against)
        if new is not None and old is not None:
            steps[new - old] += 1
            by_family[fork.family] += new - old
    gains, harms, points = steps[1], steps[-1], steps.total()
    return Effect(
        gains=gains,
        harms=harms,
        unchanged=steps[0],
        consequential=(gains + harms) / points if points else None,
        wilson=statistics.wilson(gains + harms, points),
        sign_p=statistics.sign_test(gains, harms),
        family_p=statistics.sign_flip_test(list(by_family.values())),
    )


def _conclude(sample: ForksSampled, effect: Effect, against_control: Effect | None) -> str:
    if not sample.disagreements:
        return (
            f"The rule agrees with {sample.controller} wherever a choice could still matter: nothing to fork."
        )
    best = against_control or effect
    if best.consequential is None:
        return "No fork has finished."
    counts = f"gains {best.gains}, harms {best.harms}, family-level p = {best.family_p:.3g}"
    if best.family_p > LEVEL:
        verdict = f"no direction is established ({counts}), which is not evidence of no effect"
    else:
        verdict = f"the forced choice {'helps' if best.gains > best.harms else 'harms'} ({counts})"
    if against_control:
        return f"Against the control, {verdict}."
    return f"Against the recorded outcome, {verdict}. {_RESAMPLING}"


def fork_tables(result: Forks) -> list[Table]:
    effects = {
        "forced against recorded": result,
        "forced against control": result.against_control,
        "control against recorded": result.noise,
    }
    rows = [
        (name, at.gains, at.harms, at.unchanged, at.consequential, span(at.wilson), at.sign_p, at.family_p)
        for name, at in effects.items()
        if at and result.forks
    ]
    sample = result.sample
    notes = [
        f"In run {sample.original}, {sample.controller} made {counted(sample.eligible, 'choice')} that could",
        f"still matter, and this rule disagrees with {sample.disagreements:,}.",
    ]
    if result.run:
        notes.append(f"Run {result.run} forks {len(result.forks)} of them.")
    if result.unfinished:
        notes.append(f"Left out: {counted(result.unfinished, 'unfinished episode')}.")
        notes.append("Run `refold resume`, and then `refold fork --results`.")
    if result.confounds:
        notes.append(f"The two runs also differ in {'; '.join(result.confounds)}.")
    columns = ("outcomes", "gains", "harms", "unchanged", "consequential", "95% Wilson", "sign p", "family p")
    return [
        Table(f"Forks to the choice of {sample.rule}", columns, rows, " ".join((*notes, result.conclusion)))
    ]
