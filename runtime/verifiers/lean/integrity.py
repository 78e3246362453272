"""How a candidate differs from its task, and whether it may."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from refold.runtime.verifiers.lean.definitions import keeps_definition
from refold.runtime.verifiers.lean.outline import (
    DECLARATIONS,
    HEADER,
    SCOPING,
    THEOREMS,
    Command,
    attach_strays,
    differing,
    outline,
)
from refold.runtime.verifiers.lean.screening import objections, placeholders, plain_options
from refold.runtime.verifiers.lean.tokens import Token, components, with_depth, words

Span = tuple[int, int]

PREFIXES = ("open", "set_option", "omit", "include", "variable", "unseal")
ADDABLE = (*sorted(THEOREMS), *PREFIXES, "/-!")
_LEMMA_MODIFIERS = frozenset(["private", "protected", "public", "nonrec", "noncomputable", "@[", "]"])
_FREE_OF_LAYOUT = HEADER | SCOPING | {*PREFIXES, "universe", "attribute", "export"}


@dataclass
class Edit:
    """A candidate, lined up with its task. A task's own file is the edit that changes nothing."""

    source: str
    text: str
    violations: list[str] = field(default_factory=list)
    required: dict[int, Command] = field(default_factory=dict)  # by index in the task's outline
    lemmas: list[Command] = field(default_factory=list)
    reflowed: dict[int, Command] = field(
        default_factory=dict
    )  # same tokens; Lean must say if they mean the same
    untrusted: list[Span] = field(default_factory=list)
    anchors: list[int] = field(default_factory=list)
    plain_options: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # where each of the task's commands now begins

    @property
    def editable(self) -> list[Command]:
        return sorted([*self.required.values(), *self.lemmas], key=lambda command: command.start)

    @property
    def placeholders(self) -> list[Token]:
        return [token for command in self.editable for token in placeholders(command.tokens)]

    def origin(self, offset: int) -> int | None:
        """The index of the task's command that holds an offset; None in an added lemma."""
        index = max(bisect_right(self.starts, offset) - 1, 0)
        begins = self.starts[index] if self.starts and self.starts[index] <= offset else -1
        return None if any(begins < lemma.start <= offset for lemma in self.lemmas) else index


def unedited(source: str, required: Sequence[int]) -> Edit:
    commands = outline(source)
    starts = [command.start for command in commands]
    return Edit(source, source, required={index: commands[index] for index in required}, starts=starts)


def compare(source: str, required: Sequence[int], candidate: str) -> Edit:
    """Line a candidate up with the task's text, in which the commands `required` may get other proofs."""
    return _Comparison(source, required, candidate).run()


class _Comparison:
    def __init__(self, source: str, required: Sequence[int], candidate: str) -> None:
        self._originals = outline(source)
        self._required = frozenset(required)
        self._window, commands = differing(source, candidate, required)
        known = {tuple(words(self._originals[index].tokens)) for index in self._window}
        self._commands = attach_strays(commands, lambda command: tuple(words(command.tokens)) in known)
        self._edit = Edit(source, candidate)

    def run(self) -> Edit:
        edit, window = self._edit, self._window
        growth = len(edit.text) - len(edit.source)
        edit.starts = [command.start for command in self._originals[: window.start]]
        end = (
            self._originals[window.stop].start + growth
            if window.stop < len(self._originals)
            else len(edit.text)
        )
        in_added_mutual = False
        for position, command in enumerate(self._commands):
            following = self._commands[position + 1].start if position + 1 < len(self._commands) else end
            index = len(edit.starts)
            if index < window.stop and not in_added_mutual and self._is_kept(index, command):
                edit.starts.append(command.start)
                self._keep(index, command, following)
            elif self._may_be_added(index, command, in_added_mutual):
                in_added_mutual = command.kind == "mutual" or (in_added_mutual and command.kind != "end")
                self._add(command, following)
            else:
                edit.violations.append(self._mismatch(index, position))
                return edit
        if len(edit.starts) < window.stop:
            edit.violations.append(f"{_title(self._originals[len(edit.starts)])} is missing")
        edit.starts += [command.start + growth for command in self._originals[window.stop :]]
        if (
            window.start == 0
            and self._commands
            and edit.text[: self._commands[0].start] != edit.source[: self._originals[0].start]
        ):
            self._distrust(0, self._commands[0].start, ())
        return edit

    def _is_kept(self, index: int, command: Command) -> bool:
        original = self._originals[index]
        if index not in self._required:
            return _said(original) == _said(command)
        kept = words(original.tokens[original.modifiers : original.body])
        return words(command.tokens[command.modifiers : command.body]) == kept

    def _keep(self, index: int, command: Command, following: int) -> None:
        original, edit = self._originals[index], self._edit
        after = self._originals[index + 1].start if index + 1 < len(self._originals) else len(edit.source)
        if index in self._required:
            edit.required[index] = command
        if edit.source[original.start : after] == edit.text[command.start : following]:
            return
        edit.anchors.append(following)
        if edit.source[original.end : after] != edit.text[command.end : following]:
            self._distrust(command.end, following, ())
        if index in self._required:
            self._reprove(original, command)
            return
        self._distrust_gaps(original.tokens, command.tokens)
        if _layout(original.tokens) == _layout(command.tokens) or command.kind in _FREE_OF_LAYOUT:
            return
        if command.kind in DECLARATIONS:
            edit.reflowed[index] = command
        else:
            edit.violations.append(
                f"changes the layout of {_title(original)}, on which its meaning may depend"
            )

    def _reprove(self, original: Command, command: Command) -> None:
        edit = self._edit
        self._distrust_gaps(
            original.tokens[original.modifiers : original.body],
            command.tokens[command.modifiers : command.body],
        )
        own, given = original.tokens[: original.modifiers], command.tokens[: command.modifiers]
        if words(own) == words(given):
            self._distrust_gaps(
                original.tokens[: original.modifiers + 1], command.tokens[: command.modifiers + 1]
            )
        else:
            self._prefix(original, command)
        statement_end = command.tokens[command.body - 1].end
        if (
            edit.text[statement_end : command.end]
            != edit.source[original.tokens[original.body - 1].end : original.end]
        ):
            self._distrust(statement_end, command.end, command.tokens[command.body :])
            if command.kind not in THEOREMS and not keeps_definition(original, command):
                edit.violations.append(f"changes more than the proofs in {_title(original)}")

    def _prefix(self, original: Command, command: Command) -> None:
        """Take in `open ... in` and its kin before a required declaration."""
        own = [words(prefix) for prefix in _prefixes(original)]
        given = _prefixes(command)
        added = [prefix for prefix in given if words(prefix) not in own]
        allowed = PREFIXES if command.kind in THEOREMS else ("set_option", "unseal")
        fixed = [prefix for prefix in own if prefix[0] not in ("set_option", "open")]
        if any(prefix not in map(words, given) for prefix in fixed):
            self._edit.violations.append(f"changes what stands before {_title(original)}")
        for prefix in added:
            if words(prefix)[0] not in allowed:
                self._edit.violations.append(f"puts `{words(prefix)[0]}` before {_title(original)}")
            self._distrust(prefix[0].start, prefix[-1].end, prefix)
        for before, after in pairwise(command.tokens[: command.modifiers + 1]):
            if self._edit.text[before.end : after.start].strip():
                self._distrust(before.end, after.start, ())

    def _may_be_added(self, index: int, command: Command, in_added_mutual: bool) -> bool:
        if index < len(self._originals) and self._originals[index].kind in HEADER:
            return False
        if words(command.tokens) == ["end" if in_added_mutual else "mutual"]:
            return True
        is_new = command.anonymous or all(command.name != original.name for original in self._originals)
        return command.kind in THEOREMS and is_new

    def _add(self, lemma: Command, following: int) -> None:
        edit = self._edit
        edit.lemmas.append(lemma)
        edit.anchors.append(following)
        self._distrust(lemma.start, following, lemma.tokens)
        modifiers = (
            token
            for _, token, depth in with_depth(lemma.tokens[lemma.modifiers : lemma.keyword])
            if not depth
        )
        wrong = [word for word in words(modifiers) if word not in _LEMMA_MODIFIERS]
        wrong += [words(prefix)[0] for prefix in _prefixes(lemma) if words(prefix)[0] not in PREFIXES]
        edit.violations += [f"puts `{word}` before {_title(lemma)}" for word in wrong]
        # Its local definitions would land in a namespace that protected text looks names up in.
        if lemma.name and {"where", "rec"} & set(words(lemma.tokens)):
            names = (token.text for each in self._originals for token in each.tokens if token.kind == "name")
            if components(lemma.name)[-1] in {part for name in names for part in components(name)}:
                edit.violations.append(
                    f"{_title(lemma)} has local definitions, and a name that the task uses"
                )

    def _distrust(self, start: int, end: int, tokens: Sequence[Token]) -> None:
        edit = self._edit
        if start < end:
            edit.untrusted.append((start, end))
            # The character before counts too: with it, `--` or `/-` might be part of a longer token.
            begins = start - 1 if start and not tokens else start
            edit.violations += objections(edit.text[begins:end], tokens)
            edit.plain_options += (token.start for token in plain_options(tokens))

    def _distrust_gaps(self, original: Sequence[Token], tokens: Sequence[Token]) -> None:
        """Distrust the comments and spaces that differ between tokens that are the same."""
        edit = self._edit
        for (old_start, old_end), (start, end) in zip(_gaps(original), _gaps(tokens), strict=False):
            if edit.source[old_start:old_end] != edit.text[start:end]:
                self._distrust(start, end, ())

    def _mismatch(self, index: int, position: int) -> str:
        command = self._commands[position]
        if index >= self._window.stop or any(
            self._is_kept(index, later) for later in self._commands[position:]
        ):
            return f"adds {_title(command)}; only lemmas may be added"
        original = self._originals[index]
        if (original.kind, original.name) != (command.kind, command.name) and not original.anonymous:
            return f"{_title(original)} is missing"
        if index in self._required or original.statement != command.statement:
            return f"changes the statement of {_title(original)}"
        return f"changes {_title(original)}, which is protected"


def _said(command: Command) -> list[str]:
    """A command's words. Only a declaration's doc comment is free to change: `#guard_msgs` reads its own."""
    free = command.modifiers if command.name else len(command.tokens)
    return [token.text for token in command.tokens[:free]] + words(command.tokens[free:])


def _gaps(tokens: Sequence[Token]) -> list[Span]:
    """What lies before each word: spaces and comments, doc comments among them."""
    spoken = [token for token in tokens if token.kind != "doc"]
    ends = [tokens[0].start, *(token.end for token in spoken)]
    return [(end, token.start) for end, token in zip(ends, spoken, strict=False)]


def _layout(tokens: Sequence[Token]) -> list[tuple[int | None, int]]:
    spoken = [token for token in tokens if token.kind != "doc"]
    return [
        (after.indent, after.start - before.end if after.indent is None else 0)
        for before, after in pairwise(spoken)
    ]


def _prefixes(command: Command) -> list[Sequence[Token]]:
    tokens = command.tokens[: command.modifiers]
    ends = [index + 1 for index, token, depth in with_depth(tokens) if token.text == "in" and not depth]
    if tokens and len(tokens) not in ends:
        ends.append(len(tokens))
    return [tokens[start:end] for start, end in pairwise([0, *ends])]


def _title(command: Command) -> str:
    if command.name and not command.anonymous:
        return f"{command.kind} `{command.name}`"
    return "`" + " ".join(words(command.tokens[command.keyword :])[:4])[:60] + "`"
