"""A run's controllers, compared two by two."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from refold.analysis.comparison import Comparison, Episodes, compare_episodes, comparison_tables
from refold.analysis.report.content import Panel, Standing, reason_from
from refold.analysis.report.repair_figures import forest
from refold.analysis.statistics import LEVEL
from refold.analysis.tables import Table, span
from refold.events.errors import RefoldError
from refold.projections.process import Finished
from refold.projections.roster import Roster

MOST_DRAWN = 10  # past this many pairs, the figure has only those of the best controller


class Compared:
    def __init__(
        self, roster: Roster, finished: Mapping[str, Sequence[Finished]], standings: Sequence[Standing]
    ) -> None:
        """`standings` has the best first."""
        self._leaders = [each for each in standings if each.rate == standings[0].rate]
        self.found: list[Comparison] = []
        self._refusals: list[str] = []
        for a, b in combinations((Episodes(roster, *each) for each in finished.items()), 2):
            try:
                self.found.append(compare_episodes(a, b))
            except RefoldError as error:
                self._refusals.append(reason_from(error, roster.reader))

    def verdict(self) -> str:
        """The widest difference that survives Bonferroni's correction, a leader's first, as a clause."""
        leaders = [each.controller for each in self._leaders]

        def widest(level: float) -> Comparison | None:
            clear = (each for each in self.found if each.sign_flip_p <= level)
            return max(
                clear, key=lambda each: (_order(each)[0] in leaders, abs(each.difference)), default=None
            )

        if found := widest(LEVEL / len(self.found)):
            return "{} beats {} by {:.1f} points".format(*_order(found), abs(found.difference))
        unproved = "no difference between the controllers is established"
        if found := widest(LEVEL):
            ahead = "{} leads {} by {:.1f} points".format(*_order(found), abs(found.difference))
            allowing = f"once all {len(self.found)} comparisons are allowed for"
            return f"{ahead} (p = {found.sign_flip_p:.2g} alone), but {unproved} {allowing}"
        return unproved

    def panel(self) -> Panel:
        name, title = "comparisons", "Controllers compared"
        if not self.found:
            alone = "The run has one controller, and a comparison takes two."
            return Panel(name, title, next(iter(self._refusals), alone))
        best, drawn = self._leaders[0].controller, self.found
        if len(drawn) > MOST_DRAWN:
            drawn = [each for each in drawn if best in _order(each)] or drawn[:MOST_DRAWN]
        tables = [self._all_pairs()] if len(self.found) > 1 else []
        tables += (table for each in drawn for table in comparison_tables(each))
        return Panel(name, title, forest(drawn), self._caption(), tables)

    def _all_pairs(self) -> Table:
        columns = ("a", "b", "a − b, points", "95% interval", "p", "corrected p")
        rows = [
            (
                each.a.label,
                each.b.label,
                round(each.difference, 1),
                span(each.interval, 1),
                each.sign_flip_p,
                min(1.0, each.sign_flip_p * len(self.found)),
            )
            for each in self.found
        ]
        return Table("Every pair", columns, rows)

    def _caption(self) -> str:
        said = ["Episodes are paired by task, model and seed. A bar is a 95% interval over families."]
        if len(self.found) > 1:
            said.append(f"Each p is for one pair. The headline allows for all {len(self.found)} comparisons.")
        if len(self.found) > MOST_DRAWN:
            said.append("The figure has the best controller's pairs, and “Numbers” has them all.")
        if all(each.interval is None for each in self.found):
            said.append("One family gives no interval, and no test can succeed.")
        else:
            said.append("A large p does not show that two are equally good.")
        if confounds := dict.fromkeys(text for each in self.found for text in each.confounds):
            said.append(f"Besides their rule, some differ in {'; '.join(confounds)}.")
        if self._refusals:
            said.append(f"Not compared: {' '.join(dict.fromkeys(self._refusals))}")
        return " ".join(said)


def _order(found: Comparison) -> tuple[str, str]:
    """The better controller, and then the worse."""
    return (found.a.label, found.b.label) if found.difference > 0 else (found.b.label, found.a.label)
