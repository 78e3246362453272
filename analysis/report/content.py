"""What a report says, apart from how the page looks. Every string in it is plain text."""

from collections.abc import Iterable, Mapping, Sequence

from refold.analysis.outlines.nodes import Node, Tone, plural
from refold.analysis.report.drawing import Plot
from refold.analysis.tables import Table
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.reader import Reader

TEXT_BUDGET = 12_000_000  # characters, shared out over a run's calls or problems
PASSAGE_CHARS = (500, 1_000_000)  # the least and the most that one passage may keep


class Panel(Record, frozen=True):
    """A figure, or the reason that there is none, with the numbers behind it."""

    name: str  # of its file
    title: str
    plot: Plot | str
    caption: str = ""
    tables: Sequence[Table] = ()


class Section(Record, frozen=True):
    title: str
    lead: str = ""
    panels: Sequence[Panel] = ()
    tables: Sequence[Table] = ()
    finding: str = ""  # for the top of the page
    terms: Mapping[str, str] = {}  # the words that it uses, explained

    @property
    def drawn(self) -> list[Panel]:
        return [panel for panel in self.panels if isinstance(panel.plot, Plot)]


class Row(Record, frozen=True, array_like=True):
    """An episode, a problem, a proof or a file in the list."""

    name: str
    title: str
    detail: str
    badge: str
    tone: Tone
    facets: tuple[Sequence[str], ...]  # for each of the listing's facets, the values that it has


class GridLine(Record, frozen=True, array_like=True):
    task: str
    detail: str
    cells: list[list[str]]  # for each column, the names of its episodes


class Grid(Record, frozen=True):
    columns: Sequence[str]
    lines: Sequence[GridLine]


class Listing(Record, frozen=True):
    unit: str
    lead: str
    facets: tuple[str, ...]
    entries: Iterable[tuple[Row, Node]]  # read once, while the log is open
    passage_chars: int
    grid: Grid | None = None
    fields: Mapping[str, str] = {}  # what the names of an outline's fields mean
    typeset: bool = False  # whether a row's title gives way to its first passage, typeset
    originals: Iterable[tuple[Row, Node]] = ()  # another run's episodes, which only the grid shows


class Recording(Record, frozen=True):
    """One controller's pools, for the page to rank by another rule."""

    controller: str
    rule: str
    fields: dict[str, str]  # the order of a candidate's values, with each field's name in words
    episodes: Iterable[object]  # read once; see scripts/rule.js


class Standing(Record, frozen=True):
    """What one controller solved, and at what cost."""

    controller: str
    solved: int
    finished: int
    cost: str

    @property
    def rate(self) -> float:
        return self.solved / self.finished


class Summary(Record, frozen=True):
    headline: str
    findings: Sequence[str]
    figures: dict[str, str]  # a few numbers, by what they count
    standings: Sequence[Standing] = ()
    terms: Mapping[str, str] = {}  # the words that it uses, explained


class Report(Record, frozen=True):
    summary: Summary
    sections: Sequence[Section]
    listing: Listing
    recordings: Sequence[Recording] = ()

    @property
    def plots(self) -> dict[str, Plot]:
        panels = (panel for section in self.sections for panel in section.panels)
        return {panel.name: panel.plot for panel in panels if isinstance(panel.plot, Plot)}


def tallies(counts: Mapping[str, int]) -> dict[str, str]:
    """Figures for a summary, from counts by their nouns in the singular."""
    return {plural(count, noun): f"{count:,}" for noun, count in counts.items()}


def passage_chars(items: int) -> int:
    """Shorter in a larger run, so that its page still opens at once."""
    least, most = PASSAGE_CHARS
    return min(max(TEXT_BUDGET // max(items, 1), least), most)


def reason_from(error: RefoldError, reader: Reader) -> str:
    """Without the log's path, as a page is passed around, and with a capital unless a name comes first."""
    text = str(error).removeprefix(f"{reader.path}: ")
    return text[0].upper() + text[1:] if text.startswith(("run ", "the ", "episodes ")) else text
