"""A brief as a prompt. What siblings share comes first, where a provider's prefix cache finds it."""

from collections.abc import Iterator
from functools import cache, lru_cache

from refold.events.checks import Task
from refold.events.repair import Strategy
from refold.runtime.episodes.prompts.excerpts import excerpts
from refold.runtime.episodes.prompts.messages import clip, describe, fenced, outcome
from refold.runtime.episodes.prompts.templates import TEMPLATES, sections, wording
from refold.runtime.models.base import Attempt, Brief
from refold.runtime.models.limits import SMALLEST_CONTEXT_CHARS

SHOWN_ATTEMPTS = 6
INSTRUCTION_CHARS = 2_000  # headings, fences and the strategy's advice
FEEDBACK_CHARS = 12_000  # at most this for the messages, and as much again for earlier attempts

_PARTS = sections("prompt")
_ANGLES = TEMPLATES["angles"].splitlines()


def write_prompt(brief: Brief, context_chars: int) -> tuple[str, str]:
    """The system text and the prompt. The file takes up to `context_chars`, and feedback half as much."""
    task = brief.task
    file, state = _situation(task, brief.parent, context_chars)
    prompt = _PARTS["prompt"].format(
        file=file,
        state=state,
        tried=_tried(brief, _feedback_chars(context_chars)),
        required=", ".join(f"`{name}`" for name in task.required) or "the proofs that fail",
        strategy=_advice(brief.strategy, task.language),
        angle=_ANGLES[(brief.seed + 3 * brief.replicate + brief.j) % len(_ANGLES)],
        label=task.language,
        j=brief.j,
        seed=brief.seed,
        replicate=brief.replicate,
    )
    return _system(task.language), prompt


def shrinking_prompts(brief: Brief, context_chars: int) -> Iterator[tuple[str, str]]:
    """The prompt, then ever shorter ones for a model that turns out not to have room for it."""
    last = write_prompt(brief, context_chars)
    yield last
    while (context_chars := context_chars // 2) >= SMALLEST_CONTEXT_CHARS:
        shorter = write_prompt(brief, context_chars)
        if len(shorter[1]) < len(last[1]):
            yield (last := shorter)


def longest_prompt(task: Task, context_chars: int, max_tokens: int) -> int:
    """A bound on the tokens of any prompt for this task, short of a file that grows beyond one reply.

    The task's own text counts a token for each byte, and the rest a token for each character.
    """
    text = task.text
    file = min(len(text) + max_tokens, context_chars)
    wide = min(len(text.encode(errors="replace")) - len(text), 3 * context_chars)
    instructions = len(_system(task.language)) + 2 * len("".join(task.required)) + INSTRUCTION_CHARS
    return file + wide + 2 * _feedback_chars(context_chars) + instructions


def _feedback_chars(context_chars: int) -> int:
    return min(max(context_chars // 4, 500), FEEDBACK_CHARS)


@cache
def _system(language: str) -> str:
    return TEMPLATES["system"].format(label=language, **wording(language))


@cache
def _advice(strategy: Strategy, language: str) -> str:
    advice = sections(f"strategies/{strategy}")
    return f"{advice['any']} {advice.get(language, '')}".rstrip()


@lru_cache(maxsize=256)
def _situation(task: Task, parent: Attempt, context_chars: int) -> tuple[str, str]:
    """The parent's file, and what the verifier says of it."""
    text = parent.text(task)
    if len(text) <= context_chars:
        file = _PARTS["whole file"].format(code=fenced(text, task.language))
    else:
        shown = excerpts(task, text, parent.check, context_chars)
        file = _PARTS["excerpts"].format(code=fenced(shown, task.language))
    if parent.check.verdict == "solved":
        return file, _PARTS["solved"]
    messages = describe(parent.check, text, _feedback_chars(context_chars))
    return file, _PARTS["failing"].format(messages=messages)


def _tried(brief: Brief, room: int) -> str:
    others = {attempt.id: attempt for attempt in brief.tried if attempt.id != brief.parent.id}
    if not others:
        return ""
    latest = list(others.values())[-SHOWN_ATTEMPTS:]
    attempts = "\n\n".join([_attempt(brief.task, attempt, room // len(latest)) for attempt in latest])
    return f"\n{_PARTS['tried'].format(attempts=attempts)}\n"


def _attempt(task: Task, attempt: Attempt, room: int) -> str:
    """The lines that an attempt changed, whole, and what came of it."""
    text = task.text
    line_start = text.rfind("\n", 0, attempt.start) + 1
    line_end = text.find("\n", attempt.end)
    after = text[attempt.end : line_end if line_end >= 0 else None]
    changed = text[line_start : attempt.start] + attempt.replacement + after
    return _PARTS["attempt"].format(
        line=text.count("\n", 0, line_start) + 1,
        code=fenced(clip(changed, room * 2 // 3), task.language),
        outcome=outcome(attempt.check, room // 3),
    )
