"""A run's episodes, as the list that a reader filters and opens."""

from functools import partial

from refold.analysis.outlines.episodes import MEANINGS, TONES, episode_outline, named
from refold.analysis.outlines.nodes import shortened
from refold.analysis.report.content import Listing, Row, passage_chars
from refold.projections.transcript import Transcript
from refold.projections.tree import EpisodeTree, episode_trees

_FACETS = ("outcome", "controller", "model", "seed", "deciding field", "branch")
_LEAD = "Open one to see its rounds. Fields are in the rule's order, and the one that decided is outlined"


def episode_listing(transcript: Transcript) -> Listing:
    most = passage_chars(len(transcript.replies))
    trees = episode_trees(transcript, partial(shortened, most=most))
    fields = transcript.run.started.fields
    meanings = (
        named(field).replace(" ", "\N{NO-BREAK SPACE}") for field in MEANINGS if field in (*fields, "j")
    )
    lead = f"{_LEAD}: {', '.join(meanings)}." if fields else ""
    entries = ((_row(tree), episode_outline(tree, most)) for tree in trees)
    return Listing("episode", lead, _FACETS, entries, most)


def _row(tree: EpisodeTree) -> Row:
    deciding = [named(each.decided_by) for each in tree.rounds if each.decided_by]
    branch = ["control" if tree.origin.control else "forced"] if tree.origin else []
    facets = [tree.outcome], [tree.controller], [tree.model], [str(tree.seed)], deciding, branch
    family = [] if tree.family == tree.task else [tree.family]
    detail = " · ".join([*branch, tree.controller, tree.model, f"seed {tree.seed}", *family])
    return Row(tree.episode, tree.task, detail, tree.outcome, TONES[tree.outcome], facets)
