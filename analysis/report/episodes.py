"""A run's episodes, as the list that a reader filters and opens."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from refold.analysis.outlines.episodes import TONES, episode_outline, meanings, named
from refold.analysis.outlines.nodes import Node, shortened
from refold.analysis.report.content import Grid, GridLine, Listing, Row, passage_chars
from refold.projections.roster import Roster
from refold.projections.scope import controllers_of
from refold.projections.transcript import transcripts
from refold.projections.tree import EpisodeTree, episode_trees

_FACETS = ("outcome", "controller", "model", "seed", "deciding field", "branch")
_LEAD = "Open one to see its rounds, with each candidate's change and the verifier's messages."


def episode_listing(roster: Roster, calls: int) -> Listing:
    """The texts share their room among `calls` calls."""
    most, started = passage_chars(calls), roster.run.started
    fields = meanings(("j", *started.fields), started.job == "import") if started.fields else {}
    grid = _fork_grid(roster) if started.job == "fork" else _grid(roster)
    entries, originals = _entries(roster, list(roster.starts), most), _originals(roster, most)
    return Listing("episode", _LEAD, _FACETS, entries, most, grid, fields, originals=originals)


def _entries(roster: Roster, names: Sequence[str], most: int) -> Iterator[tuple[Row, Node]]:
    for transcript in transcripts(roster, names):
        for tree in episode_trees(transcript, partial(shortened, most=most)):
            yield _row(tree), episode_outline(tree, most)


def _originals(forks: Roster, most: int) -> Iterator[tuple[Row, Node]]:
    by_run = defaultdict(set)
    for started in forks.starts.values():
        if started.origin:
            by_run[started.origin.run].add(started.origin.episode)
    for run, names in by_run.items():
        yield from _entries(Roster(forks.reader, forks.reader.run(run)), sorted(names), most)


def _grid(roster: Roster) -> Grid | None:
    columns = list(controllers_of(roster.run))
    lines: dict[tuple[str, str, int], GridLine] = {}
    for name, started in roster.starts.items():
        if (key := (started.task, started.model, started.seed)) not in lines:
            lines[key] = GridLine(
                started.task, f"{started.model} · seed {started.seed}", [[] for _ in columns]
            )
        lines[key].cells[columns.index(started.controller)].append(name)
    return (
        Grid(columns, list(lines.values()))
        if lines and len(roster.starts) > len({key[0] for key in lines})
        else None
    )


def _fork_grid(roster: Roster) -> Grid | None:
    lines: dict[tuple[str, int], GridLine] = {}
    for name, started in roster.starts.items():
        if origin := started.origin:
            line = GridLine(
                started.task, f"{origin.episode} · round {origin.round}", [[origin.episode], [], []]
            )
            lines.setdefault((origin.episode, origin.round), line).cells[2 if origin.control else 1].append(
                name
            )
    controlled = any(line.cells[2] for line in lines.values())
    return Grid(["recorded", "forced", "control"][: 2 + controlled], list(lines.values())) if lines else None


def _row(tree: EpisodeTree) -> Row:
    deciding = [named(each.decided_by, tree.rule_assumed) for each in tree.rounds if each.decided_by]
    branch = ["control" if tree.origin.control else "forced"] if tree.origin else []
    facets = [tree.outcome], [tree.controller], [tree.model], [str(tree.seed)], deciding, branch
    family = [] if tree.family == tree.task else [tree.family]
    detail = " · ".join([*branch, tree.controller, tree.model, f"seed {tree.seed}", *family])
    return Row(tree.episode, tree.task, detail, tree.outcome, TONES[tree.outcome], facets)
