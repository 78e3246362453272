"""A check as a model reads it, within a bound on its length."""

import re

from refold.events.checks import Check, Diagnostic

SHOWN_DIAGNOSTICS = 8
SOURCE_LINE_CHARS = 200

_BACKTICKS = re.compile("```+")


def fenced(code: str, label: str = "") -> str:
    """A code block whose fence is longer than any inside it."""
    fence = "`" + max(_BACKTICKS.findall(code)) if "```" in code else "```"
    return f"{fence}{label}\n{code.rstrip()}\n{fence}"


def clip(text: str, room: int) -> str:
    """Both ends of a long text: a goal state has its conclusion last."""
    if len(text) <= room:
        return text
    return f"{text[: room // 2]} […] {text[len(text) - room // 2 :]}"


def describe(check: Check, text: str, room: int) -> str:
    """The reasons for the verdict, then each message with its line of `text` and its goals."""
    diagnostics = _telling(check)
    shown = diagnostics[:SHOWN_DIAGNOSTICS]
    parts = [_verdict(check, room // 4)] if check.reasons or not shown else []
    if shown:
        lines = text.split("\n", max(diagnostic.line for diagnostic in shown))
        share = (room - sum(map(len, parts))) // len(shown)
        parts += [fenced(clip(_located(diagnostic, lines), share)) for diagnostic in shown]
    if len(diagnostics) > len(shown):
        parts.append(f"{len(diagnostics) - len(shown)} more messages are left out.")
    return "\n\n".join(parts)


def outcome(check: Check, room: int) -> str:
    """In short: the verdict, with its reasons or else the first error."""
    diagnostics = _telling(check)
    if check.verdict != "failed" or not diagnostics:
        return _verdict(check, room)
    return f"Verdict: failed.\n{fenced(clip(diagnostics[0].message, room))}"


def _verdict(check: Check, room: int) -> str:
    return f"Verdict: {check.verdict}. {clip('; '.join(check.reasons), room)}".rstrip()


def _telling(check: Check) -> list[Diagnostic]:
    """Errors and open goals, or else warnings. Lint about a proof that fails is noise."""
    telling = [found for found in check.diagnostics if found.severity == "error" or found.goals]
    return telling or [found for found in check.diagnostics if found.severity == "warning"]


def _located(diagnostic: Diagnostic, lines: list[str]) -> str:
    parts = [f"{diagnostic.severity} at line {diagnostic.line}, column {diagnostic.column}"]
    if 1 <= diagnostic.line <= len(lines):
        parts.append(f"> {lines[diagnostic.line - 1][:SOURCE_LINE_CHARS].rstrip()}")
    parts.append(diagnostic.message)
    if goals := [goal for goal in diagnostic.goals if goal not in diagnostic.message]:
        parts.append("Goals here:\n" + "\n\n".join(goals))
    return "\n".join(parts)
