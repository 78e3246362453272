"""Your own model, verifier or score field, each from one function."""

import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from anyio import CapacityLimiter, move_on_after, to_thread

from refold.events.checks import Check, Limits, Stage, Task
from refold.events.errors import RefoldError
from refold.events.repair import FIELDS
from refold.runtime.episodes.scores import SCORES, Score
from refold.runtime.models.base import Reply, Request
from refold.runtime.models.routes import MODELS, TACTICS
from refold.runtime.verifiers.base import Baseline, Declaration
from refold.runtime.verifiers.languages import LANGUAGES, Language

Complete = Callable[[Request], str | Reply | Awaitable[str | Reply]]
Verify = Callable[[Task, str], bool | Check | Awaitable[bool | Check]]

_RESERVED_FIELDS = (*FIELDS, "j", "run", "episode", "family", "round", "committed", "extra", "seq")


def register_model(name: str, complete: Complete) -> None:
    """Make `name` a model. Raise TransientError to have a call retried; any other error stops the model."""
    if name == TACTICS:
        raise RefoldError(f"{name!r} is the built-in model. Choose another name.")
    MODELS[name] = _FunctionModel(name, complete)


def register_verifier(language: str, verify: Verify, *, version: str = "1") -> None:
    """Make `language` a language whose candidates are whole files. `verify` alone decides what is solved."""
    if language in ("lean", "dafny"):
        raise RefoldError(f"{language!r} is a built-in language. Choose another name.")
    LANGUAGES[language] = Language(
        _WholeFiles(f".{language}"),
        lambda slots: _FunctionVerifier(verify, version, slots),
        runs_programs=False,
    )


def register_score(field: str, score: Score) -> None:
    """Make `field` a number that a run with `scores=[field]` records, and that its rules may name."""
    if not re.fullmatch(r"[a-z]\w*", field, re.ASCII) or field in _RESERVED_FIELDS:
        raise RefoldError(f"{field!r} cannot name a score. Use a lower-case word that is not yet a column.")
    SCORES[field] = score


async def _call(function: Callable[..., Any], *arguments: object) -> Any:
    """A plain function runs in a thread, so that it cannot hold up the other episodes."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    result = await to_thread.run_sync(function, *arguments, abandon_on_cancel=True)
    return await result if inspect.isawaitable(result) else result


class _FunctionModel:
    def __init__(self, name: str, complete: Complete) -> None:
        self.name = name
        self._complete = complete

    async def complete(self, request: Request) -> Reply:
        reply: str | Reply = await _call(self._complete, request)
        return Reply(reply) if isinstance(reply, str) else reply


class _WholeFiles:
    def __init__(self, suffix: str) -> None:
        self.suffix = suffix

    def declarations(self, text: str) -> Sequence[Declaration]:
        return ()

    def splice(self, task: Task, parent: str, code: str) -> str | None:
        return code

    def mutate(self, text: str, declaration: Declaration) -> str | None:
        return None


class _FunctionVerifier:
    def __init__(self, verify: Verify, version: str, slots: CapacityLimiter) -> None:
        self._verify = verify
        self._version = version
        self._slots = slots

    async def toolchain(self, task: Task) -> str:
        return self._version

    async def examine(self, task: Task, limits: Limits) -> Baseline:
        return Baseline(task.required, await self.check(task, task.text, limits))

    async def check(self, task: Task, candidate: str, limits: Limits) -> Check:
        async with self._slots:
            with move_on_after(limits.seconds):
                return _as_check(await _call(self._verify, task, candidate))
        return Check("timeout", Stage.UNCHECKED)

    confirm = check

    async def aclose(self) -> None:
        """It starts no process."""


def _as_check(verdict: object) -> Check:
    """Only True is a solve: an error message that was returned by mistake is truthy too."""
    if isinstance(verdict, Check):
        return verdict
    if not isinstance(verdict, bool):
        raise RefoldError(f"a verifier must return True, False or a Check, not {type(verdict).__name__}.")
    return Check("solved", Stage.VERIFIED) if verdict else Check("failed", Stage.ERRORS, errors=1)
