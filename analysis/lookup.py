"""One episode or problem, found by its name."""

from refold.analysis.outlines.episodes import episode_outline
from refold.analysis.outlines.nodes import Node
from refold.analysis.outlines.problems import problem_outline
from refold.events.database import literal, packaged_sql
from refold.events.errors import RefoldError
from refold.events.reader import Reader
from refold.projections.judging import fold_problems
from refold.projections.problem_tree import ProblemTree, problem_trees
from refold.projections.roster import Roster
from refold.projections.transcript import Transcript
from refold.projections.tree import EpisodeTree, episode_trees


def find_tree(
    reader: Reader, name: str, run: str | None = None, rule: str | None = None
) -> EpisodeTree | ProblemTree:
    """Of the run that is named, or else of the latest that has an episode or a problem of this name.

    `rule` is the one that made an import's commitments.
    """
    runs = [reader.run(run)] if run else reader.runs()
    kinds = dict(reader.connection.execute(_query("named", name=name)).fetchall())
    found = next((each for each in reversed(runs) if each.id in kinds), None)
    if found is None:
        raise RefoldError(f"{reader.path}: {_not_found(reader, name, run)}")
    if kinds[found.id] == "ProblemListed":
        return next(problem_trees(reader, found.id, {name: fold_problems(reader, found.id)[name]}))
    return next(episode_trees(Transcript(Roster(reader, found, rule), [name])))


def outline(tree: EpisodeTree | ProblemTree, most: int | None = None) -> Node:
    return episode_outline(tree, most) if isinstance(tree, EpisodeTree) else problem_outline(tree, most)


def _not_found(reader: Reader, name: str, run: str | None) -> str:
    own = name.partition("-")[0]
    searched = reader.run(run or (own if own in {each.id for each in reader.runs()} else None)).id
    names = [each for (each,) in reader.connection.execute(_query("names", run=searched)).fetchall()]
    missing = f"{f'run {searched}' if run else 'the log'} has no episode or problem {name!r}."
    if not names:
        return f"{missing} Run {searched} has none yet."
    return f"{missing} Run {searched} has {len(names):,}, from {names[0]!r} to {names[-1]!r}."


def _query(name: str, /, **values: str) -> str:
    text = packaged_sql("refold.analysis", f"sql/lookup_{name}.sql")
    return text.format(**{key: literal(value) for key, value in values.items()})
