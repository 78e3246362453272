"""Answers through the `lean` command alone, with nothing but what its surface language offers."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from refold.events.checks import Limits
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.outline import HEADER, THEOREMS, Command, outline
from refold.runtime.verifiers.lean.report import Constant, Note, Question, Report, example_name
from refold.runtime.verifiers.lean.tokens import Lines, components
from refold.runtime.verifiers.lean.verdict import SORRY_WARNING, STANDARD_AXIOMS

ATTEMPTS = 3
STARTUP_SECONDS = 2.0
REMEMBERED_TIMES = 4096

_PROBE = (Path(__file__).parent / "Probe.lean").read_text(encoding="utf-8")
_PROBE_LINES = _PROBE.count("\n")
_AXIOMS = re.compile(r"'.*' (?:does not depend on any axioms|depends on axioms: \[(.*)\])\s*", re.DOTALL)
_PRIVATE = re.compile(r"_private\.\S*?\.0\.|✝[⁰-⁹¹²³]*")
_AUXILIARY = re.compile(r"[^\s(@]+\.(match|_?proof)_[\d_]+")
_BAD_IMPORT = re.compile(
    r"unknown (module prefix|package)|object file .* does not exist|failed to read file|cannot import"
)


class PlainLean:
    def __init__(self, slots: anyio.CapacityLimiter) -> None:
        self._slots = slots
        self._seconds: dict[int, float] = {}  # that each task's own file took, by the hash of its text

    async def ask(self, question: Question) -> Report:
        probes = list(_probed(question))
        body = _probed_text(question)
        text = body + "".join(_PROBE.replace("NAME", name) for name, _, _ in probes)
        notes = await self._run(question, text)
        if isinstance(notes, Report):
            return notes
        first_probe = body.count("\n") + 1
        own = [note for note in notes if note.line < first_probe]
        if failure := _import_failure(question, own):
            return Report(bad_imports=failure)
        # A comment that never closes takes the probes with it, and fails at their end.
        own += [
            note for note in notes if note.line >= first_probe and note.message.startswith("unterminated")
        ]
        lines = Lines(question.edit.text)
        constants = []
        for number, (name, command, is_reflowed) in enumerate(probes):
            start = first_probe + number * _PROBE_LINES
            answers = [
                note.message
                for note in notes
                if start <= note.line < start + _PROBE_LINES and note.severity == "info"
            ]
            if len(answers) == 3 and (axioms := _AXIOMS.fullmatch(answers[1])):
                value = _spelling(answers[2]) if is_reflowed and command.kind not in THEOREMS else ""
                used = () if is_reflowed else tuple(re.findall(r"[^,\s]+", _PRIVATE.sub("", axioms[1] or "")))
                constants.append(
                    Constant(name, lines.place(command.start), _spelling(answers[0]), value, used)
                )
            elif command in question.edit.lemmas and not any(note.severity == "error" for note in own):
                return Report(refusal=f"`{command.name}` was not declared")
        unproved = tuple((note.line, note.column) for note in own if SORRY_WARNING.match(note.message))
        imported = await self._imported(
            question, {axiom for constant in constants for axiom in constant.axioms}
        )
        return Report(tuple(own), unproved=unproved, constants=tuple(constants), imported_axioms=imported)

    async def _imported(self, question: Question, axioms: set[str]) -> tuple[str, ...]:
        """Those of the axioms that exist after the imports alone."""
        commands = outline(question.edit.source)
        unknown = sorted(axioms - STANDARD_AXIOMS - {"sorryAx"} - {command.name for command in commands})
        if not unknown:
            return ()
        end = max((command.end for command in commands if command.kind in HEADER), default=0)
        header = question.edit.source[:end] + "\n"
        notes = await self._run(question, header + "".join(_PROBE.replace("NAME", name) for name in unknown))
        if isinstance(notes, Report):
            return ()
        failed = {
            (note.line - header.count("\n") - 1) // _PROBE_LINES for note in notes if note.severity == "error"
        }
        return tuple(name for number, name in enumerate(unknown) if number not in failed)

    async def _run(self, question: Question, text: str) -> list[Note] | Report:
        """Lean's messages, or why it did not get to the end."""
        setting = question.setting
        with TemporaryDirectory(prefix="refold-") as folder:
            file = Path(folder, *components(setting.module)[:-1], f"{components(setting.module)[-1]}.lean")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
            options = [f"-D{name}={value}" for name, value in setting.options]
            command: process.Command = [
                setting.toolchain.program("lean"),
                "--json",
                "-R",
                folder,
                *options,
                file,
            ]
            for _ in range(ATTEMPTS):
                finished = await self._timed(question, command)
                if finished.exceeded == "time":
                    return Report(timed_out=True)
                if finished.exceeded == "memory":
                    return Report(crash=f"the check needs more than {question.limits.megabytes} MB of memory")
                notes = list(_notes(finished.output))
                if finished.status == int(any(note.severity == "error" for note in notes)):
                    return notes
                if finished.status == 1:
                    return Report(bad_imports=finished.output.strip() or "`lean` failed without a message")
        return Report(crash=f"Lean crashed on it {ATTEMPTS} times")

    async def _timed(self, question: Question, command: process.Command) -> process.Finished:
        """`lean` checks all of a file, so a candidate also gets the time that its task's file takes."""
        edit, limits, setting = question.edit, question.limits, question.setting
        if edit.untrusted:
            seconds = limits.seconds + 2 * self._seconds.get(hash(edit.source), limits.seconds)
        else:
            seconds = limits.seconds * min(1 + len(outline(edit.source)) / 10, 10)
        async with self._slots:
            began = anyio.current_time()
            allowed = Limits(seconds + STARTUP_SECONDS, limits.megabytes)
            finished = await process.run(command, allowed, cwd=setting.root, env=setting.environment)
        if not edit.untrusted and not finished.exceeded:
            if len(self._seconds) > REMEMBERED_TIMES:
                del self._seconds[next(iter(self._seconds))]
            self._seconds[hash(edit.source)] = anyio.current_time() - began
        return finished


def _probed(question: Question) -> Iterator[tuple[str, Command, bool]]:
    """The declarations to ask about: each one's name, its command, and whether it is only reflowed."""
    edit, originals = question.edit, outline(question.edit.source)
    for index, command in edit.required.items():
        name = command.namespace + example_name(index) if command.anonymous else originals[index].name
        yield f"_root_.{name}", command, False
    yield from (
        (f"_root_.{each.name}", each, False) for each in edit.lemmas if each.name and not each.anonymous
    )
    for index, command in edit.reflowed.items():
        if command.kind != "example":
            name = command.namespace + example_name(index) if command.anonymous else originals[index].name
            yield f"_root_.{name}", command, True


def _probed_text(question: Question) -> str:
    """The file up to any `#exit`, with a name for each instance that has none and is to be asked about."""
    edit, text = question.edit, question.text
    exits = (
        edit.starts[index] for index, command in enumerate(outline(edit.source)) if command.kind == "#exit"
    )
    text = text[: next(exits, len(text))]
    for index, command in sorted((edit.required | edit.reflowed).items(), reverse=True):
        if command.anonymous and command.kind == "instance":
            has_priority = command.statement[1:3] == ["(", "priority"]
            after = command.tokens[command.keyword + 5 * has_priority].end
            text = f"{text[:after]} {example_name(index)}{text[after:]}"
    return text + "\nsection\n"  # a word that ends any proof


def _notes(output: str) -> Iterator[Note]:
    for line in output.split("\n"):
        if line.startswith("{"):
            try:
                message = json.loads(line)
            except ValueError:
                continue
            start, end = message["pos"], message.get("endPos") or {}
            severity = message["severity"].replace("information", "info")
            yield Note(
                severity, start["line"], start["column"], message["data"], end.get("line"), end.get("column")
            )


def _import_failure(question: Question, notes: Sequence[Note]) -> str:
    first = next((note for note in notes if note.severity == "error"), None)
    if first is None or not _BAD_IMPORT.match(first.message):
        return ""
    return first.message if any(command.kind in HEADER for command in outline(question.edit.source)) else ""


def _spelling(printed: str) -> str:
    return " ".join(_AUXILIARY.sub("auxiliary", _PRIVATE.sub("", printed)).split())
