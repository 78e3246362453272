"""One proof to check, and its result, whichever way it came: as a row, over HTTP or from an agent."""

from msgspec.structs import replace

from refold.events.base import Record
from refold.events.checks import Check, Diagnostic, Limits, Stage, Task, Verdict
from refold.events.errors import RefoldError
from refold.runtime.verifiers.base import Checker
from refold.runtime.verifiers.languages import language
from refold.runtime.verifiers.stopwatch import stopwatch

NOT_COMPARED = "no task was given, so no statement was compared"
NO_THEOREM = "it declares nothing, so nothing was proved"


class Submission(Record, frozen=True):
    task: Task  # with no text, the code's own theorems are audited
    code: str
    may_be_query: bool = False  # code that only asks, such as `#check Nat`, is not refused for that
    is_own_file: bool = False  # the code is the user's file at the task's path, so its metaprograms may run

    @classmethod
    def of_file(cls, file: Task) -> "Submission":
        return cls(replace(file, text=""), file.text, is_own_file=True)


class Result(Record, frozen=True):
    id: str
    verdict: Verdict
    reasons: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]
    axioms: tuple[str, ...]
    statement_compared: bool

    @classmethod
    def of(cls, name: str, check: Check, *, compared: bool) -> "Result":
        return cls(name, check.verdict, check.reasons, check.diagnostics, check.axioms, compared)


class Attempt(Record, frozen=True):
    submission: Submission
    check: Check
    seconds: float = 0.0
    unusable: bool = False  # its task, imports or toolchain could not be used; the check's reason says why


class Listening(Record, frozen=True):
    """Where a server takes submissions."""

    url: str
    run: str
    toolchain: str
    project: str | None


async def check_submission(
    submission: Submission, checker: Checker, limits: Limits, *, plain: bool = False
) -> Check:
    task, code = submission.task, submission.code
    if task.path and not task.text and not submission.is_own_file:  # a verifier would take it for that file
        task = replace(task, path=None)
    check = await (checker.confirm if plain else checker.check)(task, code, limits)
    if task.text or check.verdict != "solved":
        return check
    if _proves_nothing(submission, check):
        return Check("rejected", Stage.UNCHECKED, (NO_THEOREM,), check.diagnostics)
    return replace(check, reasons=(*check.reasons, NOT_COMPARED))


async def attempt(
    submission: Submission, checker: Checker, limits: Limits, *, plain: bool = False
) -> Attempt:
    """A check that does not raise for one submission's trouble, such as an import that a model made up."""
    with stopwatch() as watch:
        try:
            return Attempt(
                submission, await check_submission(submission, checker, limits, plain=plain), watch.seconds
            )
        except RefoldError as error:
            cause = str(error).removeprefix(f"{submission.task.id}: ")
            return Attempt(
                submission, Check("failed", Stage.UNCHECKED, (cause,)), watch.seconds, unusable=True
            )


def _proves_nothing(submission: Submission, check: Check) -> bool:
    """An empty reply must earn no reward. A project's file may well hold only imports."""
    if submission.is_own_file or (submission.may_be_query and check.diagnostics):
        return False
    return not language(submission.task.language).syntax.declarations(submission.code)
