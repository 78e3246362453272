"""What a run with the `help` setting does for a model, between its calls."""

from refold.events.base import Event, TextId


class FactsRetrieved(Event, frozen=True):
    """Signatures from the task's imports, for the prompts that start from one file."""

    task: str
    parent: str | None  # a candidate's digest; None: the task's file
    names: tuple[str, ...]
    text: TextId  # as the prompt shows them; it is part of the request's key


class CandidateDerived(Event, frozen=True):
    """A candidate that no model wrote. Its check is a `CandidateChecked`, like any other."""

    candidate: str
    task: str
    method: str  # such as "holes" or "graft"
    sources: tuple[str, ...]  # the candidates that it was made from
