"""Kimina Lean Server's requests and replies.

Its clients reward any reply with no error and no `sorries`. So whatever is not solved gets a message of
severity `error`.
"""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from refold.events.base import Record
from refold.events.checks import Check, Diagnostic, Limits, Task
from refold.runtime.service.submissions import Attempt, Submission

Seconds = Annotated[float, Meta(ge=0)]

_START = {"line": 1, "column": 0}


class _Audited(Record, frozen=True, kw_only=True):
    """What refold adds to a snippet."""

    task: str | None = None
    required: str | tuple[str, ...] | None = None

    def submission(self, name: str, code: str, project: str | None) -> Submission:
        required = (self.required,) if isinstance(self.required, str) else self.required or ()
        return Submission(
            Task(name, name, "lean", self.task or "", required, project), code, may_be_query=True
        )


class Snippet(_Audited, frozen=True):
    id: str
    code: str


class Code(_Audited, frozen=True):
    custom_id: str | int
    proof: str | None = None
    code: str | None = None

    def __post_init__(self) -> None:
        if self.proof is None and self.code is None:
            raise ValueError("`proof` or `code` is missing")


class CheckRequest(Record, frozen=True):
    """The body of /api/check."""

    snippets: Annotated[list[Snippet], Meta(min_length=1)]
    timeout: Seconds = 30

    def __post_init__(self) -> None:
        if len({snippet.id for snippet in self.snippets}) < len(self.snippets):
            raise ValueError("`snippets` must have unique ids")

    def submissions(self, project: str | None) -> list[Submission]:
        return [each.submission(each.id, each.code, project) for each in self.snippets]

    def result(self, made: Attempt, limits: Limits) -> dict[str, Any]:
        return {"id": made.submission.task.id, "time": made.seconds, **_outcome(made, limits)}


class VerifyRequest(Record, frozen=True):
    """The body of /verify."""

    codes: list[Code]
    timeout: Seconds = 300

    def submissions(self, project: str | None) -> list[Submission]:
        return [
            each.submission(str(each.custom_id), each.proof or each.code or "", project)
            for each in self.codes
        ]

    def result(self, made: Attempt, limits: Limits) -> dict[str, Any]:
        outcome = _outcome(made, limits)
        if "response" in outcome:
            outcome["response"]["time"] = made.seconds
        return {"custom_id": made.submission.task.id, **outcome}


def _outcome(made: Attempt, limits: Limits) -> dict[str, Any]:
    check = made.check
    audit = {
        "verdict": check.verdict,
        "reasons": check.reasons,
        "axioms": check.axioms,
        "statement_compared": bool(made.submission.task.text),
    }
    if check.verdict == "timeout":
        return {"error": f"Lean REPL command timed out in {limits.seconds:g} seconds", **audit}
    response: dict[str, Any] = {"env": 0}
    if messages := _messages(check):
        response["messages"] = messages
    if check.verdict != "solved" and (sorries := _sorries(check.diagnostics, made.submission.code)):
        response["sorries"] = sorries
    return {"response": response, **audit}


def _messages(check: Check) -> list[dict[str, Any]]:
    # A solved file may have errors that its task had too, in declarations that are not required.
    is_solved = check.verdict == "solved"
    messages = [
        {
            "severity": "warning" if is_solved and each.severity == "error" else each.severity,
            **_range(each),
            "data": each.message,
        }
        for each in check.diagnostics
    ]
    lean_says_why = check.verdict == "failed" and any(each.severity == "error" for each in check.diagnostics)
    if not is_solved and not lean_says_why:
        refusals = check.reasons or (check.verdict,)
        messages += [
            {"severity": "error", "pos": _START, "endPos": _START, "data": f"refold: {each}"}
            for each in refusals
        ]
    return messages


def _sorries(diagnostics: Sequence[Diagnostic], code: str) -> list[dict[str, Any]]:
    lines = code.split("\n")
    return [
        {**_range(each), "goal": goal}
        for each in diagnostics
        if each.goals
        and "".join(lines[each.line - 1 : each.line]).startswith(("sorry", "admit"), each.column)
        for goal in each.goals
    ]


def _range(diagnostic: Diagnostic) -> dict[str, dict[str, int]]:
    start = {"line": diagnostic.line, "column": diagnostic.column}
    if diagnostic.end_line is None or diagnostic.end_column is None:
        return {"pos": start, "endPos": start}
    return {"pos": start, "endPos": {"line": diagnostic.end_line, "column": diagnostic.end_column}}
