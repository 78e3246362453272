"""The built-in prompt. What every call for a task repeats comes first, where a provider's cache finds it."""

from functools import cache, lru_cache

from refold.events.checks import Check, Task
from refold.events.repair import Strategy
from refold.runtime.episodes.prompts.base import Prompt, Prompter, Sizes
from refold.runtime.episodes.prompts.excerpts import shown_file
from refold.runtime.episodes.prompts.messages import clip, describe, fenced, outcome
from refold.runtime.episodes.prompts.targets import as_attempted, is_blank, targets_of
from refold.runtime.episodes.prompts.wording import TEXTS, sections, wording
from refold.runtime.models.base import Attempt, Brief

SHOWN_ATTEMPTS = 4
ATTEMPT_CHARS = 600  # for each of them, with its outcome
INSTRUCTION_CHARS = 2_000  # headings, fences, the toolchain and the strategy's advice

_PARTS = sections("prompt")
_ANGLES = TEXTS["angles"].splitlines()


class BuiltInPrompter(Prompter):
    def __init__(self, task: Task, baseline: Check, sizes: Sizes, toolchain: str = "") -> None:
        super().__init__(sizes)
        self._task = task
        self._baseline = baseline
        self._toolchain = toolchain
        self._targets = targets_of(task)
        self._is_blank = is_blank(task)
        self._stable = self._stable_part(sizes)

    def write(self, brief: Brief, sizes: Sizes) -> Prompt:
        system = _system(self._task.language)
        stable = self._stable_part(sizes) if sizes.shrunk else self._stable
        if brief.draw:
            return Prompt(system, stable, len(stable))
        facts = _PARTS["facts"].format(facts=brief.facts) if brief.facts and not sizes.shrunk else ""
        parts = (stable, _tried(brief, sizes), self._parent(brief.parent, sizes), facts, self._advice(brief))
        return Prompt(system, "\n\n".join(filter(None, parts)), len(stable))

    def _stable_part(self, sizes: Sizes) -> str:
        task = self._task
        return _PARTS["stable"].format(
            file=_file(task, self._baseline, sizes),
            messages=_PARTS["failing"].format(messages=describe(self._baseline, task.text, sizes.messages)),
            verb="Complete" if self._is_blank else "Repair",
            required=", ".join(f"`{name}`" for name in task.required) or "the proofs that fail",
            toolchain=self._toolchain and f"{self._toolchain} ",
            label=task.language,
        )

    def _parent(self, parent: Attempt, sizes: Sizes) -> str:
        if parent.id is None:
            return ""
        task, check = self._task, parent.check
        said = (
            _PARTS["solved"]
            if check.verdict == "solved"
            else describe(check, parent.text(task), sizes.messages)
        )
        if check.only_placeholders:
            said += f"\n\n{_PARTS['placeholders']}"
        code = clip(as_attempted(task, self._targets, parent), sizes.file)
        return _PARTS["parent"].format(code=fenced(code, task.language), messages=said)

    def _advice(self, brief: Brief) -> str:
        from_nothing = self._is_blank and brief.parent.id is None
        return _PARTS["advice"].format(
            strategy=_strategy(brief.strategy, self._task.language, from_nothing),
            angle=_ANGLES[(brief.seed + 3 * brief.replicate + brief.j) % len(_ANGLES)],
            j=brief.j,
            seed=brief.seed,
            replicate=brief.replicate,
        )


def longest_prompt(task: Task, sizes: Sizes, max_tokens: int) -> int:
    """A bound on the tokens of any prompt for this task, short of a proof that grows beyond one reply.

    The task's own text counts a token for each byte, and the rest a token for each character.
    """
    text = task.text
    file, parent = min(len(text), sizes.file), min(len(text) + max_tokens, sizes.file)
    wide = min(len(text.encode(errors="replace")) - len(text), 3 * sizes.file)
    instructions = len(_system(task.language)) + 2 * len("".join(task.required)) + INSTRUCTION_CHARS
    return file + parent + wide + 2 * sizes.messages + SHOWN_ATTEMPTS * ATTEMPT_CHARS + instructions


@cache
def _system(language: str) -> str:
    return TEXTS["system"].format(label=language, **wording(language))


@cache
def _strategy(strategy: Strategy, language: str, from_nothing: bool) -> str:
    advice = sections(f"strategies/{strategy}")
    if from_nothing and "blank" in advice:
        return advice["blank"]
    return f"{advice['any']} {advice.get(language, '')}".rstrip()


@lru_cache(maxsize=256)
def _file(task: Task, baseline: Check, sizes: Sizes) -> str:
    shown = shown_file(task, targets_of(task), baseline, sizes)
    return _PARTS["whole file" if shown == task.text else "excerpts"].format(
        code=fenced(shown, task.language)
    )


def _tried(brief: Brief, sizes: Sizes) -> str:
    others = [attempt for attempt in brief.tried if attempt.id != brief.parent.id][-SHOWN_ATTEMPTS:]
    if not others:
        return ""
    room = min(ATTEMPT_CHARS, sizes.messages // len(others))
    return _PARTS["tried"].format(attempts="\n\n".join([_attempt(brief.task, each, room) for each in others]))


def _attempt(task: Task, attempt: Attempt, room: int) -> str:
    """The lines that an attempt changed, and what came of it."""
    text = task.text
    line_start = text.rfind("\n", 0, attempt.start) + 1
    line_end = text.find("\n", attempt.end)
    after = text[attempt.end : line_end if line_end >= 0 else None]
    changed = text[line_start : attempt.start] + attempt.replacement + after
    code = fenced(clip(changed, room * 2 // 3), task.language)
    return _PARTS["attempt"].format(code=code, outcome=outcome(attempt.check, room // 3))
