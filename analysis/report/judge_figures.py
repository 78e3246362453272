"""The figures of a judge run. Each draws a result as it is given."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from refold.analysis.judging.breakdowns import Share
from refold.analysis.judging.certification import Certification
from refold.analysis.report.drawing import BLUE, INK, MUTED, ORANGE, PAPER, Plot, legend
from refold.analysis.statistics import wilson


def cliff(found: Certification) -> Plot:
    series = {"heaviest proved answer": [each.winner for each in found.cliff]}
    if found.certified:
        series["accepted"] = [each.covcal for each in found.cliff]
    return _accuracies([each.bin for each in found.cliff], series, "proved coverage")


def equal_votes(found: Certification) -> Plot:
    bins = found.equal_votes
    series = {"proved": [each.proved for each in bins], "not proved": [each.unproved for each in bins]}
    return _accuracies([each.bin for each in bins], series, "vote share")


def _accuracies(bins: Sequence[str], series: Mapping[str, Sequence[Share]], binned_by: str) -> Plot:
    def draw(axes: Axes) -> None:
        colours = (BLUE, ORANGE)[: len(series)]
        for colour in colours:
            axes.plot([], [], "o", color=colour)
        legend(axes, list(series))
        for number, (shares, colour) in enumerate(zip(series.values(), colours, strict=True)):
            for place, share in enumerate(shares):
                x = place + 0.42 * (number - (len(series) - 1) / 2)
                axes.text(x, 1.06, f"{share.problems:,}", color=colour, ha="center", fontsize=7.5)
                if (interval := wilson(share.correct, share.problems)) and share.accuracy is not None:
                    axes.plot([x, x], interval, color=colour, linewidth=1, clip_on=False)
                    axes.plot(x, share.accuracy, "o", color=colour, markersize=5.5, clip_on=False)
        axes.set_xticks(range(len(bins)), [name.replace("0.", ".") for name in bins], fontsize=8)
        axes.set(xlim=(-0.5, len(bins) - 0.5), ylim=(0, 1), xlabel=binned_by, ylabel="accuracy")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")

    return Plot(2.3, draw)


def risk_against_coverage(found: Certification) -> Plot:
    def draw(axes: Axes) -> None:
        curves = list(zip(found.curves, (BLUE, ORANGE), ("-", "--"), strict=True))
        for curve, colour, dashes in curves:
            xs, ys = [at.coverage for at in curve.points], [at.risk for at in curve.points]
            axes.plot(xs, ys, color=colour, ls=dashes, marker="o", ms=2.5, clip_on=False)
        names = ["COVCAL", "votes alone"]
        if any(curve.certified for curve in found.curves):
            axes.plot([], [], "o", color=INK, mfc=PAPER, mew=1.4, ms=7)
            names.append("certified")
        legend(axes, names)
        for curve, colour, _ in curves:
            if at := curve.certified:
                axes.plot(at.coverage, at.risk, "o", color=colour, mfc=PAPER, mew=1.4, ms=7, clip_on=False)
        axes.axhline(found.epsilon, color=MUTED, linewidth=0.8, linestyle=":")
        axes.annotate(
            f"ε = {found.epsilon:g}", (0, found.epsilon), (2, 3), textcoords="offset points", c=MUTED
        )
        highest = max([found.epsilon, *(at.risk for curve in found.curves for at in curve.points)])
        axes.set(xlim=(0, 1), ylim=(0, 1.2 * highest), xlabel="problems accepted", ylabel="error rate")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")

    return Plot(2.3, draw)
