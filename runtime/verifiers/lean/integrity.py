"""How a candidate differs from its task, and whether it may."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from refold.runtime.verifiers.lean.boundaries import BLOCKS
from refold.runtime.verifiers.lean.edit import Edit, Span
from refold.runtime.verifiers.lean.local_definitions import has_local_definitions
from refold.runtime.verifiers.lean.reach import redefined, run_later
from refold.runtime.verifiers.lean.screening import hidden_commands, objections
from refold.runtime.verifiers.lean.tactic_options import plain_options
from refold.runtime.verifiers.lean.text.outline import (
    DECLARATIONS,
    HEADER,
    SCOPING,
    THEOREMS,
    Command,
    attach_strays,
    differing,
    outline,
)
from refold.runtime.verifiers.lean.text.tokens import Token, components, with_depth, words

PREFIXES = ("open", "set_option", "omit", "include", "variable", "unseal", "attribute")
ADDABLE = (*sorted(THEOREMS), *PREFIXES, "/-!")
_LEMMA_MODIFIERS = frozenset(["private", "protected", "public", "nonrec", "noncomputable", "@[", "]"])
_FREE_OF_LAYOUT = HEADER | SCOPING | {*PREFIXES, "universe", "export"}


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
        bounds = [*(command.start for command in self._commands), self._source_start(window.stop) + growth]
        if window.start == 0 and edit.text[: bounds[0]] != edit.source[: self._source_start(0)]:
            self._distrust(0, bounds[0])
        in_added_mutual = False
        for position, command in enumerate(self._commands):
            index = len(edit.starts)
            if index < window.stop and not in_added_mutual and self._is_kept(index, command):
                edit.starts.append(command.start)
                self._keep(index, command, bounds[position + 1])
            elif self._may_be_added(index, command, in_added_mutual):
                in_added_mutual = command.kind == "mutual" or (in_added_mutual and command.kind != "end")
                self._add(command, bounds[position + 1])
            else:
                edit.violations.append(self._mismatch(index, position))
                return edit
        if len(edit.starts) < window.stop:
            edit.violations.append(f"{title(self._originals[len(edit.starts)])} is missing")
        edit.starts += [command.start + growth for command in self._originals[window.stop :]]
        edit.violations += (*run_later(edit), *redefined(edit))
        return edit

    def _source_start(self, index: int) -> int:
        return self._originals[index].start if index < len(self._originals) else len(self._edit.source)

    def _is_kept(self, index: int, command: Command) -> bool:
        original = self._originals[index]
        if index not in self._required:
            return _said(original) == _said(command)
        kept = words(original.tokens[original.modifiers : original.body])
        return words(command.tokens[command.modifiers : command.body]) == kept

    def _keep(self, index: int, command: Command, following: int) -> None:
        original, edit = self._originals[index], self._edit
        after = self._source_start(index + 1)
        if index in self._required:
            edit.required[index] = command
        if edit.source[original.start : after] == edit.text[command.start : following]:
            return
        edit.anchors.append(following)
        if edit.source[original.end : after] != edit.text[command.end : following]:
            self._distrust(command.end, following)
        if index in self._required:
            self._reprove(original, command)
            return
        self._distrust_gaps(original.tokens, command.tokens)
        if _layout(original.tokens) == _layout(command.tokens) or _is_free_of_layout(command):
            return
        if command.kind in DECLARATIONS:
            edit.reflowed[index] = command
        else:
            edit.violations.append(f"changes the layout of {title(original)}, which may change its meaning")

    def _reprove(self, original: Command, command: Command) -> None:
        edit = self._edit
        if _prefix_words(original) == _prefix_words(command):
            self._distrust_gaps(original.tokens[: original.body], command.tokens[: command.body])
        else:
            self._change_prefixes(original, command)
        if (
            edit.text[command.statement_end : command.end]
            == edit.source[original.statement_end : original.end]
        ):
            return
        self._distrust(command.statement_end, command.end, command.tokens[command.body :])
        edit.violations += hidden_commands(command)

    def _change_prefixes(self, original: Command, command: Command) -> None:
        """`open ... in` and its kin may come and go before a theorem, whose statement is compared later."""
        allowed = PREFIXES if command.kind in THEOREMS else ("set_option", "unseal")
        own, given = _prefix_words(original), _prefix_words(command)
        for said in sorted(set(own) ^ set(given)):
            if said[0] not in allowed:
                change = "adds" if said in given else "removes"
                self._edit.violations.append(f"{change} `{said[0]}` before {title(original)}")
        for prefix in _prefixes(command):
            if tuple(words(prefix)) not in own:
                self._distrust(prefix[0].start, prefix[-1].end, prefix)
        self._distrust_gaps((), command.tokens[: command.body])

    def _may_be_added(self, index: int, command: Command, in_added_mutual: bool) -> bool:
        if index < len(self._originals) and self._originals[index].kind in HEADER:
            return False
        if words(command.tokens) == ["end" if in_added_mutual else "mutual"]:
            return True
        return command.kind in THEOREMS and (command.anonymous or command.name not in self._declared)

    @cached_property
    def _declared(self) -> set[str]:
        return {command.name for command in self._originals}

    @cached_property
    def _mentioned(self) -> set[str]:
        names = {token.text for each in self._originals for token in each.lexed if token.kind == "name"}
        return {part for name in names for part in components(name)}

    def _add(self, lemma: Command, following: int) -> None:
        edit = self._edit
        edit.lemmas.append(lemma)
        edit.anchors.append(following)
        self._distrust(lemma.start, following, lemma.tokens)
        edit.violations += hidden_commands(lemma)
        modifiers = with_depth(lemma.tokens[lemma.modifiers : lemma.keyword])
        said = words(token for _, token, depth in modifiers if not depth)
        wrong = [word for word in said if word not in _LEMMA_MODIFIERS]
        wrong += [prefix[0] for prefix in _prefix_words(lemma) if prefix[0] not in PREFIXES]
        edit.violations += [f"adds `{word}` before {title(lemma)}" for word in wrong]
        # Its local definitions would land in a namespace that protected text looks names up in.
        if has_local_definitions(lemma) and lemma.name and components(lemma.name)[-1] in self._mentioned:
            edit.violations.append(f"{title(lemma)} has local definitions, and a name that the task uses")

    def _distrust(self, start: int, end: int, tokens: Sequence[Token] = ()) -> None:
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
        old = (edit.source[start:end] for start, end in _gaps(original))
        for start, end in _gaps(tokens):
            if edit.text[start:end] != next(old, None):
                self._distrust(start, end)
                if "/-!" in edit.text[start:end]:  # a command, which would take an `open ... in` for itself
                    edit.violations.append("puts a module doc comment inside a protected command")

    def _mismatch(self, index: int, position: int) -> str:
        command, later = self._commands[position], self._commands[position:]
        if index >= self._window.stop or any(self._is_kept(index, each) for each in later):
            return f"adds {title(command)}; only lemmas may be added"
        original = self._originals[index]
        if (original.kind, original.name) != (command.kind, command.name) and not original.anonymous:
            return f"{title(original)} is missing"
        if index in self._required or (original.name and original.statement != command.statement):
            return f"changes the statement of {title(original)}"
        return f"changes {title(original)}, which is protected"


def _said(command: Command) -> list[str]:
    """A command's words. Only a declaration's doc comment is free to change: `#guard_msgs` reads its own."""
    free = command.modifiers if command.name else len(command.tokens)
    return [token.text for token in command.tokens[:free]] + words(command.tokens[free:])


def _gaps(tokens: Sequence[Token]) -> list[Span]:
    """What lies before each word: spaces and comments, doc comments among them."""
    spoken = [token for token in tokens if token.kind != "doc"]
    ends = [*(token.start for token in tokens[:1]), *(token.end for token in spoken)]
    return [(end, token.start) for end, token in zip(ends, spoken, strict=False)]


def _is_free_of_layout(command: Command) -> bool:
    return command.kind in _FREE_OF_LAYOUT and BLOCKS.isdisjoint(words(command.tokens))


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


def _prefix_words(command: Command) -> list[tuple[str, ...]]:
    return [tuple(words(prefix)) or ("/--",) for prefix in _prefixes(command)]


def title(command: Command) -> str:
    if command.name and not command.anonymous:
        return f"{command.kind} `{command.name}`"
    return "`" + " ".join(words(command.tokens[command.keyword :])[:4])[:60] + "`"
