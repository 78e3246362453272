"""Asking plain `lean` about declarations, through queries that follow the file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from refold.events.base import Record
from refold.runtime.verifiers.lean.local_definitions import has_local_definitions
from refold.runtime.verifiers.lean.report import Constant, Note, Question, example_name
from refold.runtime.verifiers.lean.text.outline import PROVABLE, THEOREMS, Command, outline
from refold.runtime.verifiers.lean.text.tokens import Place

_PROBE = (Path(__file__).parent / "Probe.lean").read_text(encoding="utf-8")
_PROBE_LINES = _PROBE.count("\n")
_AXIOMS = re.compile(r"'.*' (?:does not depend on any axioms|depends on axioms: \[(.*)\])\s*", re.DOTALL)
_PRIVATE = re.compile(r"_private\.\S*?\.0\.|✝[⁰-⁹¹²³]*")
_EQUATION = ".eq_def"  # `#print` leaves out the body of a recursive definition
_AUXILIARY = re.compile(r"[^\s(@]+\.(match|_?proof)_[\d_]+")


class Probe(Record, frozen=True):
    name: str
    command: Command
    is_reflowed: bool

    def constant(self, answers: Sequence[str], place: Place) -> Constant | None:
        """None if the declaration does not exist."""
        if len(answers) != 3 or not (axioms := _AXIOMS.fullmatch(answers[1])):
            return None
        statement = _spelling(answers[0])
        if self.is_reflowed:
            return Constant(
                self.name, place, statement, "" if self.command.kind in THEOREMS else _spelling(answers[2])
            )
        names = re.findall(r"[^,\s]+", _PRIVATE.sub("", axioms[1] or ""))
        return Constant(self.name, place, statement, axioms=tuple(names))


def probes_of(question: Question) -> Iterator[Probe]:
    edit, originals = question.edit, outline(question.edit.source)
    for index, command in (edit.required | edit.reflowed).items():
        name = command.namespace + example_name(index) if command.anonymous else originals[index].name
        if index in edit.required or command.kind != "example":
            yield Probe(name, command, index in edit.reflowed)
        if index in edit.reflowed and command.kind in PROVABLE - THEOREMS:
            yield Probe(name + _EQUATION, command, True)
    for lemma in edit.lemmas:
        if lemma.name and not lemma.anonymous:
            yield Probe(lemma.name, lemma, False)


def further_probes(probes: Sequence[Probe], constants: Iterable[Constant]) -> list[Probe]:
    """For the local definitions that the equations so far have shown."""
    commands = {probe.name: probe.command for probe in probes}
    hosts = {probe.command: probe.name for probe in reversed(probes) if has_local_definitions(probe.command)}
    found: dict[str, Command] = {}
    for constant in constants:
        command = commands[constant.name]
        if command in hosts and constant.name.endswith(_EQUATION):
            local = re.findall(rf"{re.escape(hosts[command])}(?:\.[^\s.(){{}}]+)+", constant.statement)
            found |= {name + _EQUATION: command for name in local}
    return [Probe(name, command, True) for name, command in found.items() if name not in commands]


def queries(names: Iterable[str]) -> str:
    return "".join(_PROBE.replace("NAME", f"_root_.{name}") for name in names)


def answers_after(text: str, notes: Iterable[Note]) -> dict[int, list[str]]:
    """What Lean said to the queries about each name, by the name's position. They followed `text`."""
    first_line = text.count("\n") + 1
    answers: dict[int, list[str]] = {}
    for note in notes:
        if note.line >= first_line and note.severity == "info":
            answers.setdefault((note.line - first_line) // _PROBE_LINES, []).append(note.message)
    return answers


def probed_text(question: Question) -> str:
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


def _spelling(printed: str) -> str:
    return " ".join(_AUXILIARY.sub("auxiliary", _PRIVATE.sub("", printed)).split())
