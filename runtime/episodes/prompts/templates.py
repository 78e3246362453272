"""A prover's own prompt: a user's template, filled in from the task, and replies that continue the proof."""

import re
from functools import lru_cache
from os.path import commonprefix

import jinja2
from jinja2.meta import find_undeclared_variables
from jinja2.sandbox import SandboxedEnvironment
from msgspec.structs import replace

from refold.events.checks import Check, Task
from refold.events.errors import RefoldError
from refold.events.runs import Template
from refold.runtime.episodes.prompts.base import Prompt, Prompter, Sizes
from refold.runtime.episodes.prompts.excerpts import shown_file
from refold.runtime.episodes.prompts.messages import clip, describe
from refold.runtime.episodes.prompts.targets import as_attempted, targets_of
from refold.runtime.models.base import Attempt, Brief, Reply
from refold.runtime.models.replies.continuation import continuation
from refold.runtime.verifiers.base import Declaration

OF_THE_TASK = ("file", "header", "statement", "name", "informal", "language")
OF_THE_ATTEMPT = ("attempt", "errors", "facts")

# A template comes back from the log on resuming, so it is given no way to run code.
_JINJA = SandboxedEnvironment(
    undefined=jinja2.StrictUndefined, keep_trailing_newline=True, trim_blocks=True, lstrip_blocks=True
)
_compiled = lru_cache(maxsize=64)(_JINJA.from_string)
_DOC_COMMENT = re.compile(r"\s*/--(.*?)-/", re.DOTALL)


def validate(template: Template, place: str) -> None:
    """Refuse a template that could not be filled in, or that would not show the task."""
    used: set[str] = set()
    try:
        for text in (template.system, template.prompt):
            used |= find_undeclared_variables(_JINJA.parse(text))
    except jinja2.TemplateSyntaxError as error:
        raise RefoldError(f"{place}: line {error.lineno} of the template: {error.message}") from None
    except RecursionError:
        raise RefoldError(f"{place}: the template is nested too deeply.") from None
    known = ", ".join(OF_THE_TASK + OF_THE_ATTEMPT)
    if unknown := used.difference(OF_THE_TASK, OF_THE_ATTEMPT):
        raise RefoldError(f"{place}: a template has no variable {min(unknown)!r}. It has: {known}.")
    if not used & {"file", "statement"}:
        raise RefoldError(f"{place}: it never shows the task. Put in {{{{ file }}}} or {{{{ statement }}}}.")


class TemplatePrompter(Prompter):
    """Asks for one declaration at a time: the first that the parent has left failing."""

    def __init__(self, task: Task, baseline: Check, sizes: Sizes, template: Template) -> None:
        super().__init__(sizes)
        self._task = task
        self._baseline = baseline
        self._template = template
        self._targets = targets_of(task)

    def write(self, brief: Brief, sizes: Sizes) -> Prompt:
        task, parent = self._task, brief.parent
        first = _variables(task, self._target(parent), self._baseline, sizes) | dict.fromkeys(
            OF_THE_ATTEMPT, ""
        )
        values = first | {"facts": "" if sizes.shrunk else brief.facts}
        if parent.id is not None and parent.check.verdict != "solved":
            values["attempt"] = clip(as_attempted(task, self._targets, parent), sizes.file)
            values["errors"] = describe(parent.check, parent.text(task), sizes.messages)
        text = self._fill(self._template.prompt, values)
        stable = commonprefix([text, self._fill(self._template.prompt, first)])  # noqa: RUF071
        return Prompt(self._fill(self._template.system, values), text, len(stable))

    def code(self, brief: Brief, reply: Reply) -> str | None:
        """Where the prompt ends in the statement, the reply may go on from there."""
        target = self._target(brief.parent)
        if target and reply.stop != "refused":
            _, statement, begun = self.write(brief, self.sizes).text.rpartition(
                _statement(self._task, target)
            )
            if statement and "```" not in begun:
                begun = begun if self._template.api == "completion" else begun.rstrip() + "\n"
                if rest := continuation(reply.text, self._task.language, is_cut=reply.stop == "length"):
                    return statement + begun + rest
        return super().code(brief, reply)

    def _target(self, parent: Attempt) -> Declaration | None:
        if len(self._targets) < 2:
            return next(iter(self._targets), None)
        return _first_failing(self._task, parent, self._targets)

    def _fill(self, text: str, values: dict[str, str]) -> str:
        try:
            return _compiled(text).render(values)
        except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise RefoldError(
                f"the template could not be filled in for task {self._task.id}: {error}"
            ) from None


def _first_failing(task: Task, parent: Attempt, targets: list[Declaration]) -> Declaration:
    text = parent.text(task)
    faulty = [
        found.line
        for found in parent.check.diagnostics
        if found.severity == "error" or "sorry" in found.message
    ]
    if not faulty:
        return targets[0]
    offset = len(text) - len(text.split("\n", min(faulty))[-1])
    now = targets_of(replace(task, text=text))
    name = next((each.name for each in reversed(now) if each.start < offset), None)
    return next((each for each in targets if each.name == name), targets[0])


def _statement(task: Task, target: Declaration) -> str:
    stated = task.text[target.start : target.body].rstrip()
    return f"{stated} := by" if task.language == "lean" else stated


@lru_cache(maxsize=256)
def _variables(task: Task, target: Declaration | None, baseline: Check, sizes: Sizes) -> dict[str, str]:
    file = shown_file(task, [target] if target else [], baseline, sizes)
    if target is None:
        return dict.fromkeys(OF_THE_TASK, "") | {"file": file, "statement": file, "language": task.language}
    stated = task.text[target.start : target.body]
    comment = _DOC_COMMENT.match(stated)
    return {
        "file": file,
        "header": file.rpartition(stated)[0],
        "statement": _statement(task, target),
        "name": target.name,
        "informal": comment[1].strip() if comment else "",
        "language": task.language,
    }
