"""Lean's `Syntax`: declarations, mutation, and the file that a reply stands for."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from refold.events.base import digest
from refold.events.checks import Task
from refold.runtime.verifiers.base import Declaration
from refold.runtime.verifiers.lean.outline import (
    DECLARATIONS,
    KEYWORDS,
    PROVABLE,
    SCOPING,
    THEOREMS,
    Command,
    attach_strays,
    differing,
    outline,
    read_commands,
)
from refold.runtime.verifiers.lean.tokens import components, tokenize, words

_QUERIES = ("#print", "#check")
_TACTIC = re.compile(
    r"""(simp|dsimp|rw|rewrite|exact|apply|refine|intro|rintro|cases|rcases|obtain|induction|constructor|omega
    |decide|grind|aesop|n?linarith|ring|norm_|field_|positivity|unfold|subst|ext|funext|split|first|try|repeat
    |all_goals|by_|use|exists|left|right|assumption|contradiction|tauto|have|calc|sorry|admit|native_|bv_|run_tac
    )[\w?!']*|·""",
    re.VERBOSE,
)


class LeanSyntax:
    suffix = ".lean"

    def declarations(self, text: str) -> list[Declaration]:
        named = (command for command in outline(text) if command.name)
        return [Declaration(each.name, each.kind, each.start, each.body_start, each.end) for each in named]

    def mutate(self, text: str, declaration: Declaration) -> str | None:
        if declaration.kind not in ("theorem", "lemma") or declaration.body == declaration.end:
            return None
        statement = text[: declaration.body].rstrip()
        if "--" in statement[statement.rfind("\n") + 1 :]:
            statement = text[: declaration.body - 1]
        missing = f"missing_proof_{digest(declaration.name)[:8]}"
        return f"{statement} := by exact {missing}{text[declaration.end :]}"

    def splice(self, task: Task, parent: str, code: str) -> str | None:
        draft = _Draft(task)
        if not draft.targets:
            return None
        draft.take(parent, differing(task.text, parent)[1], inherited=True)
        code = textwrap.dedent(code.replace("\r\n", "\n").removeprefix("\ufeff")).strip()
        commands = read_commands(code, 0, len(code))
        if any(command.kind in DECLARATIONS for command in commands):
            return draft.text() if draft.take(code, commands, inherited=False) else None
        if not commands or all(
            command.kind in KEYWORDS and "in" not in command.statement for command in commands
        ):
            return None
        draft.prove(code)
        return draft.text()


class _Draft:
    """A task's file, with some declarations replaced and others put before them."""

    def __init__(self, task: Task) -> None:
        self._source = task.text
        self._commands = outline(task.text)
        self._named = {command.name: command for command in self._commands if command.name}
        provable = [command for command in self._named.values() if command.kind in PROVABLE]
        self.targets = [command for command in provable if command.name in task.required or not task.required]
        self._replaced: dict[str, str] = {}
        self._added: dict[str, tuple[Command, str]] = {}  # by name: the target that it precedes, and its text
        self._inherited: set[str] = set()

    def take(self, code: str, commands: Sequence[Command], *, inherited: bool) -> bool:
        """Take in whatever `commands` do not merely echo, and say whether there was anything."""
        pending: list[Command] = []
        target, useful = self.targets[0], False
        for command in attach_strays(commands, self._is_echo):
            original = self._original(command)
            if original in self.targets:
                target, useful = original, True
                self._replaced[original.name] = self._reproved(original, code, command)
                self._add(target, code, pending, inherited)
                pending = []
            elif original is None and not self._is_echo(command):
                pending.append(command)
            elif original and not _restates(original, command):
                self._replaced[original.name] = code[command.start : command.end]
        self._add(target, code, pending, inherited)
        return useful or bool(pending)

    def prove(self, proof: str) -> None:
        """Give a bare proof to the first target that still has a placeholder, or else to the first."""
        unproved = (each for each in self.targets if "sorry" in words(tokenize(self._current(each))))
        target = next(unproved, self.targets[0])
        first = next(tokenize(proof))
        if first.text in (":=", "where"):
            body = " " + proof
        elif first.text == "by":
            body = " := " + _indent_after_by(proof)
        else:
            is_tactic = _TACTIC.fullmatch(first.text) or (first.text == "rfl" and proof != "rfl")
            opener = "" if first.text == "|" else " := by" if is_tactic else " :="
            body = f"{opener}\n{textwrap.indent(proof, '  ')}"
        self._replaced[target.name] = self._statement(target) + _shift(body, _margin(target))

    def text(self) -> str:
        newline = "\r\n" if "\r\n" in self._source else "\n"
        before: dict[str, str] = {}
        for target, text in self._needed():
            before[target.name] = before.get(target.name, "") + f"{text}\n\n{' ' * _margin(target)}"
        parts, position = [], 0
        for command in self._commands:
            if command.name in self._replaced or command.name in before:
                new = before.pop(command.name, "") + self._current(command)
                if new != self._source[command.start : command.end]:
                    parts += [self._source[position : command.start], re.sub(r"\r?\n", newline, new)]
                    position = command.end
        return "".join([*parts, self._source[position:]])

    def _needed(self) -> list[tuple[Command, str]]:
        """The additions, less the parent's lemmas that nothing mentions any more."""
        mentioned = _mentions(self._replaced.values())
        kept = []
        for name, (target, text) in reversed(self._added.items()):
            if name not in self._inherited or name in mentioned or "@[" in text:
                mentioned |= _mentions([text])
                kept.append((target, text))
        return kept[::-1]

    def _add(self, target: Command, code: str, commands: Sequence[Command], inherited: bool) -> None:
        for command in commands:
            name = components(command.name)[-1] if command.name else f"{command.kind} {command.start}"
            text = _shift(code[command.start : command.end], _margin(target) - _margin(command))
            self._added[name] = (target, text)
            (self._inherited.add if inherited else self._inherited.discard)(name)

    def _original(self, command: Command) -> Command | None:
        """The task's declaration that this one stands for. An excerpt may leave its namespace out."""
        if command.anonymous:
            alike = (each for each in (*self.targets, *self._commands) if each.kind == command.kind)
            return next((each for each in alike if each.statement == command.statement), None)
        if not command.name:
            return None
        suffix = "." + command.name
        alike = (each for each in (*self.targets, *self._named.values()) if f".{each.name}".endswith(suffix))
        return max(alike, key=lambda each: each.statement[2:] == command.statement[2:], default=None)

    def _is_echo(self, command: Command) -> bool:
        if command.kind in SCOPING or command.kind in _QUERIES:
            return True
        said = words(command.tokens)
        return any(each.kind == command.kind and words(each.tokens) == said for each in self._commands)

    def _reproved(self, target: Command, code: str, command: Command) -> str:
        """The task's own modifiers and statement, unless they were changed, with the command's proof."""
        shift = _margin(target) - _margin(command)
        prefixes = code[command.start : command.tokens[command.modifiers].start]
        own = self._source[target.start : target.tokens[target.modifiers].start]
        if not prefixes or words(tokenize(prefixes)) == words(tokenize(own)):
            prefixes = own
        elif words(tokenize(own))[:2] and " ".join(words(tokenize(own))) not in " ".join(
            words(tokenize(prefixes))
        ):
            prefixes = own + prefixes
        body = code[command.tokens[command.body - 1].end : command.end]
        if command.statement[2:] == target.statement[2:] and not _hangs_on_its_column(body):
            return prefixes + self._statement(target).removeprefix(own) + _shift(body, shift)
        modifiers = self._source[target.start + len(own) : target.tokens[target.keyword].start]
        return prefixes + modifiers + _shift(code[command.tokens[command.keyword].start : command.end], shift)

    def _statement(self, target: Command) -> str:
        return self._source[target.start : target.tokens[target.body - 1].end]

    def _current(self, command: Command) -> str:
        return self._replaced.get(command.name, self._source[command.start : command.end])


def _restates(original: Command, command: Command) -> bool:
    """Whether a neighbour is only echoed. Its proof may be left out, as it is in an excerpt."""
    if original.kind in THEOREMS:
        return original.statement[2:] == command.statement[2:]
    return words(original.tokens[original.keyword + 2 :]) == words(command.tokens[command.keyword + 2 :])


def _hangs_on_its_column(body: str) -> bool:
    """Whether tactics begin on the statement's line and go on below, so that they cannot be moved."""
    first, _, rest = body.partition("\n")
    return bool(rest) and re.search(r"\bby +[^\s-]", first) is not None


def _indent_after_by(proof: str) -> str:
    first, _, rest = proof.removeprefix("by").partition("\n")
    if not rest:
        return proof
    if not first.strip():
        return "by\n" + textwrap.indent(textwrap.dedent(rest), "  ")
    return f"by\n  {first.strip()}\n" + textwrap.indent(textwrap.dedent(rest), "  ")


def _margin(command: Command) -> int:
    return command.tokens[0].indent or 0


def _shift(text: str, columns: int) -> str:
    """Indent every line but the first."""
    return re.sub(r"\n(?=[^\r\n])", "\n" + " " * columns, text) if columns > 0 else text


def _mentions(texts: Iterable[str]) -> set[str]:
    names = (token.text for text in texts for token in tokenize(text) if token.kind == "name")
    return {part for name in names for part in components(name)}
