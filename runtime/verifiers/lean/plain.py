"""Answers through the `lean` command alone, with nothing but what its surface language offers."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from refold.events.checks import Limits
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.probing import (
    Probe,
    answers_after,
    further_probes,
    probed_text,
    probes_of,
    queries,
)
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.report import ATTEMPTS, CRASHED, Note, Question, Report, exceeded
from refold.runtime.verifiers.lean.text.outline import HEADER, outline
from refold.runtime.verifiers.lean.text.tokens import Lines, components
from refold.runtime.verifiers.lean.toolchain import Toolchain
from refold.runtime.verifiers.lean.verdict import SORRY_WARNING, STANDARD_AXIOMS
from refold.runtime.verifiers.lean.vocabulary import (
    Vocabulary,
    foreign_words,
    read_vocabulary,
    recalled,
    remember,
    vocabulary_query,
)

STARTUP_SECONDS = 2.0
REMEMBERED_TIMES = 4096

_BAD_IMPORT = re.compile(
    r"unknown (module prefix|package)|object file .* does not exist|failed to read file|cannot import"
)


class PlainLean:
    def __init__(self, slots: anyio.CapacityLimiter) -> None:
        self._slots = slots
        self._seconds: dict[int, float] = {}  # that each task's own file took, by the hash of its text
        self._vocabularies: dict[tuple[Toolchain, Path | None, str], Vocabulary] = {}

    async def ask(self, question: Question) -> Report:
        if question.edit.untrusted and (refusal := await self._screen(question)):
            return refusal
        probes = list(probes_of(question))
        report = await self._probe(question, probes)
        while further := further_probes(probes, report.constants):
            probes += further
            report = await self._probe(question, probes)
        return report

    async def _probe(self, question: Question, probes: Sequence[Probe]) -> Report:
        text = probed_text(question)
        notes = await self._run(question, text + queries(probe.name for probe in probes))
        if isinstance(notes, Report):
            return notes
        last_line = text.count("\n")
        # A comment that never closes takes the queries with it, and fails at their end.
        own = tuple(
            note for note in notes if note.line <= last_line or note.message.startswith("unterminated")
        )
        if failure := _import_failure(question, own):
            return Report(bad_imports=failure)
        answers, lines = answers_after(text, notes), Lines(question.edit.text)
        constants = []
        for number, probe in enumerate(probes):
            if constant := probe.constant(answers.get(number, ()), lines.place(probe.command.start)):
                constants.append(constant)
        axioms = {axiom for constant in constants for axiom in constant.axioms}
        return Report(
            own,
            unproved=tuple((note.line, note.column) for note in own if SORRY_WARNING.match(note.message)),
            constants=tuple(constants),
            imported_axioms=await self._imported(question, axioms),
        )

    async def _screen(self, question: Question) -> Report | None:
        """Why the untrusted text is not to be given to Lean, if it is not."""
        toolchain, query = question.setting.toolchain, vocabulary_query(question.edit.source)
        key = (toolchain, question.setting.root, query)
        vocabulary = self._vocabularies.get(key) or recalled(toolchain, query)
        if vocabulary is None:
            notes = await self._run(question, query)
            if isinstance(notes, Report):
                return notes
            vocabulary = read_vocabulary(notes)
            remember(toolchain, query, vocabulary)
        self._vocabularies[key] = vocabulary
        refusal = next(foreign_words(question, vocabulary), "")
        return Report(refusal=refusal) if refusal else None

    async def _imported(self, question: Question, axioms: set[str]) -> tuple[str, ...]:
        """Those of the axioms that exist after the imports alone."""
        commands = outline(question.edit.source)
        unknown = sorted(axioms - STANDARD_AXIOMS - {"sorryAx"} - {command.name for command in commands})
        if not unknown:
            return ()
        end = max((command.end for command in commands if command.kind in HEADER), default=0)
        header = question.edit.source[:end] + "\n"
        notes = await self._run(question, header + queries(unknown))
        return () if isinstance(notes, Report) else tuple(unknown[n] for n in answers_after(header, notes))

    async def _run(self, question: Question, text: str) -> list[Note] | Report:
        """Lean's messages, or why it did not get to the end."""
        with TemporaryDirectory(prefix="refold-") as folder:
            command = _command(question.setting, Path(folder), text)
            for _ in range(ATTEMPTS):
                finished = await self._timed(question, command)
                if finished.exceeded:
                    return exceeded(finished.exceeded, question.limits)
                notes = list(_notes(finished.output))
                if finished.status == int(any(note.severity == "error" for note in notes)):
                    return notes
                if finished.status == 1:
                    return Report(crash=finished.cause)
        return CRASHED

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


def _command(setting: Setting, folder: Path, text: str) -> process.Command:
    """Writes the text where its module's name says that it is."""
    *parents, stem = components(setting.module)
    file = folder.joinpath(*parents, f"{stem}.lean")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    options = [f"-D{name}={value}" for name, value in (*setting.options, ("weak.maxErrors", "0"))]
    return [setting.toolchain.program("lean"), "--json", "-R", folder, *options, file]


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
