"""The report of a repair or an upgrade of a user's own files."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import PurePath

from refold.analysis.outlines.code import change
from refold.analysis.outlines.episodes import episode_outline
from refold.analysis.outlines.nodes import Node, Passage, Tone, counted, shortened, was
from refold.analysis.report.content import Listing, Report, Row, Section, Summary, passage_chars, tallies
from refold.analysis.report.spending import spend_figures, spend_section
from refold.analysis.status import Status
from refold.analysis.tables import Table
from refold.events.reader import Reader, Run
from refold.projections.roster import Roster
from refold.projections.transcript import Transcript
from refold.projections.tree import EpisodeTree, episode_trees
from refold.runtime.repair.results import FileRepair, Left, Repair, Repaired, recorded_result

MOST_ROWS = 200  # of a table; the list of files has everything

_LEAD = "Open one to see its diff, how each declaration was repaired, and why any was left."
_LANGUAGES = {".lean": "lean", ".dfy": "dafny"}


def files_report(reader: Reader, run: Run, status: Status) -> Report:
    found = recorded_result(reader, run.id)
    changed = sum(bool(each.diff) for each in found.files)
    figures = tallies({"file": len(found.files)}) | {
        "repaired": f"{found.repaired:,}",
        "left": f"{found.left:,}",
    }
    summary = Summary(_headline(found, changed), _findings(found, changed), figures | spend_figures(status))
    transcript = Transcript(Roster(reader, run))
    most = passage_chars(len(transcript.replies) + len(found.files))
    entries = _entries(found.files, transcript, most, ended=not found.stopped)
    sections = [Section("Results", tables=_tables(found.files)), spend_section(status)]
    return Report(summary, sections, Listing("file", _LEAD, ("outcome", "review"), entries, most))


def _headline(found: Repair, changed: int) -> str:
    if not found.repaired and not found.left:
        files = counted(len(found.files), "file")
        return "Nothing has been repaired yet." if found.stopped else f"Nothing needed repair in {files}."
    left = f"{counted(found.left, 'fault')} {was(found.left)} left" if found.left else "no fault was left"
    if not found.repaired:
        return f"Nothing was repaired, and {left}."
    declarations = f"{counted(found.repaired, 'declaration')} in {counted(changed, 'file')}"
    repaired = f"{declarations} {was(found.repaired)} repaired"
    return f"{repaired} so far." if found.stopped and not found.left else f"{repaired}, and {left}."


def _findings(found: Repair, changed: int) -> list[str]:
    said = []
    if found.repaired:
        free = sum(not each.calls for file in found.files for each in file.repaired)
        said.append(f"{free:,} of {counted(found.repaired, 'repair')} took no model call.")
    if review := sum(len(each.review) for each in found.files):
        said.append(f"Review {counted(review, 'repair')} that changed something other than a proof.")
    if changed:
        written = sum(each.written for each in found.files)
        said.append(
            f"{counted(written, 'file')} {was(written)} written."
            if written
            else "No file was written: that takes `--write`."
        )
    return said


def _tables(files: Sequence[FileRepair]) -> list[Table]:
    place = ("file", "line", "declaration")
    left = [(file.path, each.line, each.declaration, each.reason) for file in files for each in file.left]
    review = [(file.path, each.line, each.declaration, _how(each)) for file in files for each in file.review]
    edits = Counter(edit for file in files for each in file.repaired for edit in each.changes)
    repaired = [
        (file.path, each.line, each.declaration, _how(each)) for file in files for each in file.repaired
    ]
    tables = (
        _table("Left to repair", (*place, "reason"), left),
        _table("To review", (*place, "change"), review),
        _table("Repaired", (*place, "how"), repaired),
        _table(
            "The commonest edits",
            ("edit", "declarations"),
            [each for each in edits.most_common() if each[1] > 1],
        ),
    )
    return [each for each in tables if each.rows]


def _table(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> Table:
    note = f"The first {MOST_ROWS} of {len(rows):,}." if len(rows) > MOST_ROWS else ""
    return Table(title, columns, rows[:MOST_ROWS], note)


def _how(repaired: Repaired) -> str:
    calls = [counted(repaired.calls, "model call")] if repaired.calls else []
    return "; ".join([*repaired.changes, *calls]) or "with no model call"


def _entries(
    files: Sequence[FileRepair], transcript: Transcript, most: int, *, ended: bool
) -> Iterator[tuple[Row, Node]]:
    trees = {tree.episode: tree for tree in episode_trees(transcript, partial(shortened, most=most))}
    for file in files:
        badge, tone = _outcome(file, ended)
        places: list[Repaired | Left] = [*file.repaired, *file.left]
        children = tuple(
            _place(file, each, trees, most) for each in sorted(places, key=lambda at: at.line or 0)
        )
        hunks = file.diff.removesuffix("\n").split("\n", 2)[-1]  # without the two lines that name the file
        passages = (change(hunks, _LANGUAGES.get(PurePath(file.path).suffix, ""), None),) if hunks else ()
        names = ", ".join(dict.fromkeys(each.declaration for each in places if each.declaration))
        detail = f"{len(file.repaired):,} repaired · {len(file.left):,} left" + " · written" * file.written
        row = Row(file.path, names, detail, badge, tone, ([badge], ["needed"] if file.review else []))
        yield row, Node(file.path, badge, tone, detail, passages=passages, children=children)


def _outcome(file: FileRepair, ended: bool) -> tuple[str, Tone]:
    if file.left:
        return ("partly repaired", "warn") if file.repaired else ("not repaired", "bad")
    if not ended:
        return "edited" if file.diff else "unchanged", "plain"
    return ("repaired", "good") if file.diff else ("unchanged", "plain")


def _place(file: FileRepair, place: Repaired | Left, trees: Mapping[str, EpisodeTree], most: int) -> Node:
    title = place.declaration or "The file"
    line = [f"line {place.line}"] if place.line else []
    tree = trees.get(place.episode or "")
    rounds = episode_outline(tree, most).children if tree else ()
    if isinstance(place, Left):
        why = Passage("messages", "Why it was left", place.reason)
        return Node(title, "left", "bad", " · ".join(line), passages=(why,), children=rounds)
    axioms = [f"axioms: {', '.join(place.axioms)}"] if place.axioms else []
    detail = " · ".join([*line, _how(place), *axioms])
    if place in file.review:
        return Node(title, "to review", "warn", detail, children=rounds)
    return Node(title, "repaired", "good", detail, children=rounds)
