"""The figures of a repair run. Each draws a result as it is given."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from refold.analysis.comparison import Comparison
from refold.analysis.equal_cost import PassAtK
from refold.analysis.fork_outcomes import Forks
from refold.analysis.outlines.episodes import named
from refold.analysis.outlines.nodes import counted
from refold.analysis.prediction import Prediction
from refold.analysis.report.drawing import (
    BLUE,
    GREEN,
    GREY,
    GRID,
    INK,
    MUTED,
    ORANGE,
    PAPER,
    PURPLE,
    Plot,
    bars,
    label,
    labels,
    legend,
)
from refold.analysis.tables import span
from refold.projections.funnel import Audit

# Coupled arms often coincide, so each line has its own dashes and a smaller marker than the last.
_STROKES = (("-", "o", 7), ("--", "s", 4.6), (":", "D", 2.8), ("-.", "^", 4))
_COLOURS = (BLUE, ORANGE, GREEN, PURPLE)


def funnel(audit: Audit) -> Plot:
    counts = {
        "multi-candidate pools": audit.multi_candidate,
        "holding a verified one": audit.holding_verified,
        "latent disagreements": audit.latent_disagreements,
        "reaching the score": audit.reaching_score,
        "removed: selections": audit.removed.selections,
        "removed: outcomes": audit.removed.outcomes,
        "promoted: selections": audit.promoted.selections,
        "promoted: outcomes": audit.promoted.outcomes,
    }
    return bars(counts, [GREY] * 4 + [BLUE] * 2 + [ORANGE] * 2, "pools, or episodes")


def deciding_fields(audit: Audit, imported: bool) -> Plot:
    colours = [BLUE if rank == audit.rank else GREY for rank in range(1, len(audit.decided_by) + 1)]
    return bars(
        {named(field, imported): pools for field, pools in audit.decided_by.items()}, colours, "pools decided"
    )


def authority_by_rank(audit: Audit) -> Plot:
    def draw(axes: Axes) -> None:
        ranks, counts = list(audit.at_rank), ("selections", "paths", "outcomes")
        _lines(
            axes, ranks, {count: [getattr(at, count) for at in audit.at_rank.values()] for count in counts}
        )
        if ungated := [rank for rank, at in audit.at_rank.items() if not at.gated]:
            axes.axvspan(0.5, max(ungated) + 0.5, color=GRID, alpha=0.6, linewidth=0, zorder=0)
            axes.text(0.6, 0.98, "ungated", color=MUTED, va="top", transform=axes.get_xaxis_transform())
        audited = f" (it ran at {audit.rank})" if audit.rank else ""
        axes.set(
            xlabel=f"{label(audit.score)} moved to rank{audited}", ylabel="differ from record", xticks=ranks
        )
        axes.set(xlim=(0.5, len(ranks) + 0.5), ylim=(0, 1.15 * max(axes.get_ylim()[1], 1)))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))

    return Plot(2.1, draw)


def solves_against_calls(curves: Mapping[str, Sequence[float]]) -> Plot:
    """Each curve has the share solved within 0, 1, 2, ... calls."""

    def draw(axes: Axes) -> None:
        calls = range(max(map(len, curves.values())))
        _lines(axes, calls, curves, steps=True)
        axes.set(xlabel="calls charged", ylabel="episodes solved", ylim=(0, 1))
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))

    return Plot(2.0 + 0.16 * ((len(curves) + 1) // 2), draw)


def _lines(axes: Axes, xs: Sequence[int], lines: Mapping[str, Sequence[float]], steps: bool = False) -> None:
    style = "steps-post" if steps else "default"
    for number, ys in enumerate(lines.values()):
        turn, place = divmod(number, len(_STROKES))
        colour, (dashes, marker, size) = _COLOURS[place], _STROKES[(place + turn) % len(_STROKES)]
        (line,) = axes.plot(xs, ys, color=colour, ls=dashes, ds=style, clip_on=False)
        line.set(marker=marker, markersize=size, markeredgewidth=0, markevery=1 + len(xs) // 14)
    axes.grid(axis="y")
    short = labels(lines, 20)
    names = [short[name] for name in lines]
    legend(axes, names, 3 if sum(map(len, names[:3])) < 36 and len(names) != 4 else 2)


def forest(comparisons: Sequence[Comparison]) -> Plot:
    ends = [x for each in comparisons for x in (each.difference, *(each.interval or ()))]
    reach = 1.15 * max(5, *map(abs, ends))
    short = labels((side.label for each in comparisons for side in (each.a, each.b)), 22)

    def draw(axes: Axes) -> None:
        for row, each in enumerate(comparisons):
            axes.plot([0, 0], [row - 0.14, row + 0.14], color=MUTED, linewidth=0.8)
            axes.axhline(row, color=GRID, linewidth=0.8, zorder=0)
            if each.interval:
                axes.plot(each.interval, [row, row], color=BLUE, linewidth=2, solid_capstyle="round")
            axes.plot(each.difference, row, "o", color=BLUE, markersize=6)
            axes.text(-reach, row - 0.46, f"{short[each.a.label]} − {short[each.b.label]}")
            axes.text(-reach, row - 0.21, _estimate(each), color=MUTED, fontsize=8)
        axes.set(xlim=(-reach, reach), ylim=(len(comparisons) - 0.65, -0.7), yticks=[])
        axes.set_xlabel("difference in episodes solved, points")

    return Plot(0.5 + 0.56 * len(comparisons), draw)


def _estimate(found: Comparison) -> str:
    if not found.differing_families:  # the bootstrap's interval then has no width, and would look precise
        return f"no difference in {counted(found.families, 'family')}, p = 1"
    interval = span(found.interval, 1) or "(no interval)"
    return f"{found.difference:+z.1f} {interval}, p = {found.sign_flip_p:.2g}"


def auc(prediction: Prediction) -> Plot:
    features = list(prediction.samples[0].features)
    short = labels(features, 20)
    block = len(features) + 1.2  # rows for one sample, under its heading
    rows = [group * block + row for group in (0, 1) for row in range(len(features))]

    def draw(axes: Axes) -> None:
        for held_out, face, shift in ((False, PAPER, -0.13), (True, BLUE, 0.13)):
            samples = [sample for sample in prediction.samples if sample.held_out == held_out]
            values = [skill.auc for sample in samples for skill in sample.features.values()]
            places = [(x, row + shift) for x, row in zip(values, rows, strict=True) if x is not None]
            axes.plot([x for x, _ in places], [y for _, y in places], "o", c=BLUE, mfc=face, clip_on=False)
        legend(axes, ["development families", "held-out families"])
        for group, heading in enumerate(("all episodes", "without first-call successes")):
            axes.text(0, group * block - 0.75, heading, color=MUTED, style="italic")
            axes.plot([0.5, 0.5], [group * block - 0.4, (group + 1) * block - 1.8], c=MUTED, lw=0.8, ls="--")
        axes.set_yticks(rows, [short[name].replace("_", " ") for name in features] * 2, color=INK)
        axes.set(xlim=(0, 1), ylim=(rows[-1] + 0.6, -1.4), xlabel="AUC (0.5 is chance)")
        axes.grid(axis="y")

    return Plot(1.1 + 0.46 * len(features), draw)


def fork_effects(forks: Forks) -> Plot:
    effects = {"forced": forks, "control": forks.noise, "forced v. control": forks.against_control}
    counts = {
        f"{name}: {count}": getattr(effect, count)
        for name, effect in effects.items()
        if effect
        for count in ("gains", "harms", "unchanged")
    }
    return bars(counts, [GREEN, ORANGE, GREY], "forks")


COST_FIELDS = {"calls": "k", "tokens": "tokens", "dollars": "dollars"}


def pass_against(points: Sequence[PassAtK], unit: str) -> Plot:
    """Each arm's pass@k, against what k calls cost."""
    several = len({point.model for point in points}) > 1
    arms = {key: list(arm) for key, arm in groupby(points, lambda point: (point.controller, point.model))}

    def draw(axes: Axes) -> None:
        for number, arm in enumerate(arms.values()):
            dashes, marker, size = _STROKES[(number + number // len(_COLOURS)) % len(_STROKES)]
            costs, rates = [getattr(at, COST_FIELDS[unit]) for at in arm], [at.rate for at in arm]
            colour, every = _COLOURS[number % len(_COLOURS)], max(1, len(arm) // 8)
            axes.plot(costs, rates, dashes, marker=marker, markersize=size, markevery=every, color=colour)
        axes.set(xlabel=f"{unit} for each task", xlim=(0, None), ylim=(0, 1.04))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=unit != "dollars"))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        names = [" ".join(key) if several else key[0] for key in arms]
        short = labels(names, 40 if several else 20)
        legend(axes, [short[name] for name in names], 1 if several else 2)

    return Plot(2.3 + 0.16 * len(arms) * several, draw)
