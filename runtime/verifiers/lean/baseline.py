"""What is wrong with a task's own file, and what its candidates are to be held to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.lean.edit import Edit, unedited
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.report import Engine, Question
from refold.runtime.verifiers.lean.screening import placeholders
from refold.runtime.verifiers.lean.text.outline import PROVABLE, THEOREMS, outline
from refold.runtime.verifiers.lean.text.tokens import unquoted
from refold.runtime.verifiers.lean.verdict import Findings, Reference


@dataclass(frozen=True)
class Subject:
    """A task, with the Lean that is to check it."""

    name: str
    text: str
    setting: Setting
    engine: Engine
    limits: Limits

    async def survey(self, required: Sequence[int], reflowed: Sequence[int] = (), text: str = "") -> Findings:
        edit = unedited(text or self.text, required)
        edit.reflowed = {index: outline(edit.source)[index] for index in reflowed}
        return Findings(edit, await self.engine.ask(Question(self.setting, edit, self.limits)))


def find_required(subject: Subject, names: Iterable[str]) -> tuple[int, ...]:
    """The commands that names stand for. A namespace may be left out where that is unambiguous."""
    commands, by_name = outline(subject.text), _indices_by_name(subject.text)
    required: set[int] = set()
    for name in map(unquoted, names):
        meant = [name] if name in by_name else [full for full in by_name if full.endswith(f".{name}")]
        if not meant:
            raise RefoldError(f"{subject.name}: no declaration is named `{name}`.")
        if len(meant) > 1:
            raise RefoldError(f"{subject.name}: `{name}` could be {' or '.join(meant)}. Give the full name.")
        found = by_name[meant[0]]
        if commands[found[0]].kind not in PROVABLE:
            raise RefoldError(f"{subject.name}: {commands[found[0]].kind} `{name}` has no proof to repair.")
        required.update(found)
    return tuple(sorted(required))


@lru_cache(maxsize=16)
def _indices_by_name(text: str) -> Mapping[str, list[int]]:
    by_name: dict[str, list[int]] = {}
    for index, command in enumerate(outline(text)):
        if command.name:
            by_name.setdefault(unquoted(command.name), []).append(index)
    return by_name


async def examine(subject: Subject, required: Sequence[int]) -> tuple[Baseline, Reference]:
    commands = outline(subject.text)
    own = stated = await subject.survey(required)
    blanked: set[int] = set()
    if not own.report.bad_imports and own.doubts_statements():
        # A definition's type can depend on its body, so that stays if Lean made anything of it.
        read = own.meanings()
        blanked = {index for index in required if commands[index].kind in THEOREMS or index not in read}
    if blanked:
        stated = await subject.survey(required, text=_without_proofs(subject.text, blanked))
    whole = own if own.report.is_complete else stated
    reference = Reference(whole.failing, stated.meanings())
    baseline = Baseline(
        required=tuple(commands[index].name for index in required),
        check=own.check(reference),
        failing=_failing(subject, whole),
        unrepairable=_obstacle(subject, own, stated, blanked),
        elsewhere=whole.errors_in({index for index in whole.failing if commands[index].kind not in PROVABLE}),
    )
    return baseline, reference


async def widened(subject: Subject, reference: Reference, edit: Edit) -> Reference:
    """The reference, with what the edit's reflowed declarations mean in the task."""
    # Plain `lean` is asked about an instance by giving it a name, which shows wherever it is used.
    renames = any(command.anonymous and command.kind == "instance" for command in edit.reflowed.values())
    original = await subject.survey(list(edit.required) if renames else (), list(edit.reflowed))
    failing = reference.failing | original.failing if renames else reference.failing
    return Reference(failing, {**reference.meanings, **original.meanings()})


def _failing(subject: Subject, findings: Findings) -> tuple[str, ...]:
    wrong = findings.failing | findings.unproved
    names = []
    for index, command in enumerate(takewhile(lambda each: each.kind != "#exit", outline(subject.text))):
        is_open_example = command.kind == "example" and placeholders(command.lexed)  # it leaves no constant
        if command.kind in PROVABLE and (index in wrong or is_open_example):
            names.append(command.name)
    return tuple(names)


def _obstacle(subject: Subject, own: Findings, stated: Findings, blanked: set[int]) -> str:
    """Why no proof could solve the task, if none could."""
    if own.report.bad_imports:
        return bad_imports(subject, own)
    if not stated.report.is_complete:
        cause = stated.report.crash or stated.report.refusal or "it ran out of time"
        return f"Lean does not get through the file: {cause}"
    if errors := stated.errors_in(blanked):
        return f"the statement does not compile: {errors[0].message.splitlines()[0]}"
    # With several required declarations, mending one may put the ground under another.
    unfounded = [name for constant in stated.stated_constants() for name in constant.unfounded]
    if unfounded and len(own.edit.required) == 1:
        return f"its statement rests on `{unfounded[0]}`, which is broken or not proved"
    return ""


def bad_imports(subject: Subject, findings: Findings) -> str:
    cause = findings.report.bad_imports.splitlines()[0]
    if subject.setting.root:
        return f"its imports are not built ({cause}). Run `lake build` in {subject.setting.root}."
    return f"its imports cannot be found ({cause}). Name its Lake project with --project."


def _without_proofs(text: str, blanked: set[int]) -> str:
    commands = outline(text)
    for index in sorted(blanked, reverse=True):
        command = commands[index]
        text = f"{text[: command.statement_end]} := sorry{text[command.end :]}"
    return text
