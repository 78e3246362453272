"""What a coding agent may do in one folder. Each public method is a tool, and its docstring describes it."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

import anyio
import msgspec
from msgspec.structs import replace

from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.repair.results import Repair
from refold.runtime.service.candidates import check_candidates
from refold.runtime.service.submissions import Result, Submission, check_submission
from refold.runtime.tasks.sources import file_task, given_project
from refold.runtime.verifiers.base import Checker
from refold.runtime.verifiers.languages import language
from refold.runtime.verifiers.lean.library import Libraries

MAX_PROOFS = 64
MAX_LEMMAS = 50

Document = dict[str, Any]


class Tools:
    def __init__(
        self,
        root: Path,
        checker: Checker,
        limits: Limits,
        repair: Callable[[Path, bool], Awaitable[Repair]],
        dafny_options: str | Sequence[str],
    ) -> None:
        self._root = root.resolve()
        self._project = given_project(None, self._root)
        self._checker = checker
        self._limits = limits
        self._repair = repair
        self._dafny_options = dafny_options
        self._repairing = anyio.Lock()  # a log has one writer
        self._libraries = Libraries()

    async def check(self, path: str | None = None, code: str | None = None) -> Document:
        """Check a Lean or Dafny proof, and audit it. Only the verdict `solved` means that it is proved.

        - `path` alone: the file as saved. Every theorem in it must be proved, with no `sorry`, no
          `native_decide` and no axiom but the standard ones.
        - `code` alone: the same for a whole Lean file given as text, with its imports.
        - both: `code` is a new version of the file at `path`. It may change only the proofs that fail
          there, and is rejected if it changes a statement. Nothing is written.

        Diagnostics give the line (from 1), the message and the open goals.
        """
        if path is None and code is None:
            raise RefoldError("give `path`, `code` or both.")
        task = self._file(path) if path else Task("code", "code", "lean", "", project=self._project)
        if code is not None and task.text:
            (check,) = await check_candidates(task, [code], self._checker, self._limits)
            return _document(Result.of(task.id, check, compared=True))
        submission = Submission.of_file(task) if code is None else Submission(task, code, may_be_query=True)
        check = await check_submission(submission, self._checker, self._limits)
        return _document(Result.of(task.id, check, compared=False))

    async def try_proofs(self, path: str, declaration: str, proofs: list[str]) -> Document:
        """Try several proofs of one declaration at once, without editing the file. This is much faster than
        editing and checking in turn.

        Each proof is what follows `:=`, such as `by omega`, or the whole declaration with any lemmas that it
        needs. Results keep the order of `proofs`. Their lines count in the file as it would then be.
        """
        if not 1 <= len(proofs) <= MAX_PROOFS:
            raise RefoldError(f"give from 1 to {MAX_PROOFS} proofs, not {len(proofs)}.")
        task = replace(self._file(path), required=(declaration,))
        baseline = await self._checker.examine(task, self._limits)
        task = replace(task, required=baseline.required or task.required)
        splice = language(task.language).syntax.splice
        texts = [splice(task, task.text, proof) or proof for proof in proofs]
        checks = await check_candidates(task, texts, self._checker, self._limits)
        results = [Result.of(str(n), check, compared=True) for n, check in enumerate(checks, 1)]
        return {"results": list(map(_document, results))}

    async def goals(self, path: str, line: int | None = None, column: int | None = None) -> Document:
        """Show the goals, with their hypotheses, in a Lean file as saved.

        With `line` (from 1): the goals just before the tactic that starts that line, or that starts at
        `column` (from 0). With no `line`: the goals at every `sorry` and every error.
        """
        task = self._file(path)
        text = task.text
        if line is not None:
            text, column = _stopping_at(task, line, column)
        check = await check_submission(
            Submission.of_file(replace(task, text=text)), self._checker, self._limits
        )
        places = [each for each in check.diagnostics if each.goals]
        if line is not None:
            places = [each for each in places if (each.line, each.column) == (line, column)][:1]
        found = [{"line": each.line, "column": each.column, "goals": each.goals} for each in places]
        if found:
            return {"places": found}
        if check.verdict == "timeout" or (
            check.reasons and not check.diagnostics and check.verdict != "solved"
        ):
            raise RefoldError(f"{task.id}: the goals are not known: {'; '.join(check.reasons)}")
        here = "No goal is open there, no tactic starts there, or an earlier error stops the proof."
        return {"places": [], "note": "No `sorry` or error has a goal." if line is None else here}

    async def search_lemmas(self, query: str, path: str | None = None, limit: int = 10) -> Document:
        """Find Lean lemmas and definitions, with their signatures and modules. Use it before guessing a name.

        `query` is a name or parts of one (`List.reverse append`), or a statement in Lean (`a + b = b + a`).
        With `path`, only what that file imports is searched; otherwise all that is built.
        """
        task = self._file(path) if path else Task("search", "search", "lean", "", project=self._project)
        library = await self._libraries.of(task, everything=path is None)
        found = library.search(query, limit=max(1, min(limit, MAX_LEMMAS)))
        signatures = await library.signatures([each.name for each in found])
        return {
            "lemmas": [
                {"name": each.name, "module": each.module, "signature": signatures.get(each.name, "")}
                for each in found
            ]
        }

    async def repair(self, path: str, write: bool = False) -> Document:
        """Try to repair every proof that fails or has a `sorry` in a file, by automatic search. It can take
        minutes.

        Gives a diff of audited proofs, and why any were left. No statement is changed. The file is changed
        only if `write` is true.
        """
        file = Path(self._file(path).path or "")
        async with self._repairing:
            result = await self._repair(file, write)
        return _document(result)

    def _file(self, path: str) -> Task:
        if "\0" in path or not (file := (self._root / path).resolve()).is_relative_to(self._root):
            raise RefoldError(f"{path!r} is outside {self._root}, the folder that this server works in.")
        task = file_task(file).with_dafny_options(self._dafny_options)
        return replace(task, id=file.relative_to(self._root).as_posix())


def _stopping_at(task: Task, line: int, column: int | None) -> tuple[str, int]:
    """The file with `done` before a tactic, and its column. It fails there with every goal that is open."""
    lines = task.text.split("\n")
    if task.language != "lean":
        raise RefoldError(f"{task.id}: only Lean has goals at a line. Use `check`.")
    if not 1 <= line <= len(lines):
        raise RefoldError(f"{task.id}: there is no line {line}. It has {len(lines)}.")
    text = lines[line - 1]
    if column is None:
        column = len(text) - len(text.lstrip(" ·"))
    lines[line - 1] = f"{text[:column].ljust(column)}done\n{' ' * column}{text[column:]}"
    return "\n".join(lines), column


def _document(result: object) -> Document:
    document: Document = msgspec.to_builtins(result)
    return document
