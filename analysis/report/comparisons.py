"""A run's controllers, compared two by two."""

from itertools import combinations

from refold.analysis.comparison import Comparison, compare, comparison_tables
from refold.analysis.report.content import Panel, reason_from
from refold.analysis.report.repair_figures import forest
from refold.analysis.statistics import LEVEL
from refold.events.errors import RefoldError
from refold.events.reader import Reader, Run
from refold.projections.scope import controllers_of

MOST_PAIRS = 10  # past this, only the first controller is compared with the others


class Compared:
    def __init__(self, reader: Reader, run: Run) -> None:
        names = list(controllers_of(run))
        pairs = list(combinations(names, 2))
        self.found: list[Comparison] = []
        self._refusals: list[str] = []
        for a, b in pairs if len(pairs) <= MOST_PAIRS else pairs[: len(names) - 1]:
            try:
                self.found.append(compare(reader, f"{run.id}:{a}", f"{run.id}:{b}"))
            except RefoldError as error:
                self._refusals.append(reason_from(error, reader))

    def verdict(self) -> str:
        """The widest difference that survives Bonferroni's correction, as a clause."""
        clear = [each for each in self.found if each.sign_flip_p * len(self.found) <= LEVEL]
        if not clear:
            return "no difference between the controllers is established"
        widest = max(clear, key=lambda each: abs(each.difference))
        better, worse = (widest.a, widest.b) if widest.difference > 0 else (widest.b, widest.a)
        return f"{better.label} beats {worse.label} by {abs(widest.difference):.1f} points"

    def panel(self) -> Panel:
        name, title = "comparisons", "Controllers compared"
        if not self.found:
            alone = "The run has one controller, and a comparison takes two."
            return Panel(name, title, next(iter(self._refusals), alone))
        tables = [table for each in self.found for table in comparison_tables(each)]
        return Panel(name, title, forest(self.found), self._caption(), tables)

    def _caption(self) -> str:
        said = ["Paired by task, model and seed, with 95% family bootstrap intervals and family-level p."]
        if len(self.found) > 1:
            said.append(f"Each p stands alone; the headline corrects for {len(self.found)} comparisons.")
        if all(each.interval is None for each in self.found):
            said.append("One family gives no interval, and no test can succeed.")
        else:
            said.append("A large p is not evidence of equivalence.")
        if confounds := dict.fromkeys(text for each in self.found for text in each.confounds):
            said.append(f"Besides their rule, some differ in {'; '.join(confounds)}.")
        if self._refusals:
            said.append(f"Not compared: {' '.join(dict.fromkeys(self._refusals))}")
        return " ".join(said)
