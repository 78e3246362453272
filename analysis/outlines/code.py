"""Code and diffs as passages, with what the verifier said of their lines."""

from collections.abc import Iterator

from refold.analysis.outlines.nodes import Mark, Passage, shortened
from refold.events.checks import Check, Diagnostic

LEAST_MARK_CHARS = 200


def code(
    title: str, text: str, language: str, most: int | None, check: Check | None = None, first_line: int = 1
) -> Passage:
    text = text.removesuffix("\n")
    lines = (first_line, first_line + text.count("\n"))
    return Passage("code", title, shortened(text, most), language, lines, _marks(check, most))


def change(diff: str, language: str, most: int | None, check: Check | None = None) -> Passage:
    """`check` is of the file as the diff leaves it."""
    return Passage("diff", "Change", shortened(diff, most) or "(none)", language, marks=_marks(check, most))


def messages(check: Check, most: int | None) -> Iterator[Passage]:
    placed = (f"{each.line}:{each.column}: {each.severity}: {_said(each)}" for each in check.diagnostics)
    if said := [*check.reasons, *placed]:
        yield Passage("messages", "Diagnostics", shortened("\n".join(said), most))


def _marks(check: Check | None, most: int | None) -> tuple[Mark, ...]:
    """Together they are no longer than a passage."""
    if check is None or not check.diagnostics:
        return ()
    kept = check.diagnostics[: most and max(most // LEAST_MARK_CHARS, 1)]
    return tuple(
        Mark(each.line, each.severity, shortened(_said(each), most and most // len(kept))) for each in kept
    )


def _said(diagnostic: Diagnostic) -> str:
    goals = (goal for goal in diagnostic.goals if goal not in diagnostic.message)
    return "\n".join((diagnostic.message.rstrip(), *goals))
