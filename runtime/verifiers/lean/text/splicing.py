"""The file that a reply stands for: a whole file, some declarations, or a bare proof."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile

from refold.events.checks import Task
from refold.runtime.verifiers.lean.text.boilerplate import scoped_line
from refold.runtime.verifiers.lean.text.boundaries import KEYWORDS
from refold.runtime.verifiers.lean.text.counterparts import Counterparts, claim, restates
from refold.runtime.verifiers.lean.text.outline import (
    DECLARATIONS,
    HEADER,
    PROVABLE,
    Command,
    attach_strays,
    differing,
    outline,
    read_commands,
)
from refold.runtime.verifiers.lean.text.tokens import components, tokenize, words

# How a bare proof is known for tactics. Anything else is taken for a term.
_TACTIC = re.compile(
    r"""( d?simpa? | simp_(all|arith|rw) | e?rwa? | rewrite | exacts? | apply | refine'? | r?intros?
    | r?cases'? | induction'? | fun_(induction|cases) | constructor | omega | lia | decide
    | grind | aesop | n?linarith | ring(_nf)? | norm_(num|cast) | push_(neg|cast)
    | exact_mod_cast | field_simp | positivity | unfold | delta | subst(_vars)? | ext1? | funext
    | split(_ifs)? | first | try | repeat'? | (all|any)_goals | by_(cases|contra) | use | exists
    | left | right | assumption | contradiction | tauto | trivial | have | let | calc | show
    | suffices | match | change | conv | generalize | revert | specialize | exfalso | symm
    | g?congr | clear | infer_instance | and_intros | (interval|fin)_cases | contrapose
    | ac_rfl | open | set_option | classical | sorry | admit | native_decide | bv_(decide|omega)
    | skip | rename_i | next | case'? | with_reducible | injections? | iterate | focus
    | run_tac | obtain | · )[?!]*""",
    re.VERBOSE,
)


def splice(task: Task, parent: str, code: str) -> str | None:
    spliced = _Spliced(task)
    if not spliced.targets:
        return None
    spliced.take(parent, differing(task.text, parent)[1], inherited=True)
    code = textwrap.dedent(code.replace("\r\n", "\n").removeprefix("\ufeff")).strip()
    commands = read_commands(code, 0, len(code))
    if any(command.kind in DECLARATIONS for command in commands):
        return spliced.text() if spliced.take(code, commands, inherited=False) else None
    if all(command.kind in KEYWORDS and "in" not in command.statement for command in commands):
        return None
    spliced.prove(code)
    return spliced.text()


class _Spliced:
    """A task's file, with some declarations replaced and others put before them."""

    def __init__(self, task: Task) -> None:
        self._source = task.text
        self._commands = outline(task.text)
        required = frozenset(task.required)
        provable = (command for command in self._commands if command.kind in PROVABLE)
        self.targets = [command for command in provable if command.name in required or not required]
        self._counterparts = Counterparts(self._commands, self.targets)
        self._replaced: dict[str, str] = {}
        # By name: the target that each addition precedes, and its text.
        self._added: dict[str, tuple[Command, str]] = {}
        self._inherited: set[str] = set()

    def take(self, code: str, commands: Sequence[Command], *, inherited: bool) -> bool:
        """Take in whatever `commands` do not merely echo, and say whether there was anything."""
        known = self._counterparts
        commands = attach_strays(commands, known.is_echo)
        originals = known.of(commands)
        strays = _afterthoughts(commands, originals, known)
        pending: list[Command] = []
        target, useful, opens = self.targets[0], False, ""
        own_blocks = _mutual_blocks(self._commands)
        blocks = {
            command: block
            for command, block in _mutual_blocks(commands).items()
            if not any(originals.get(each) in own_blocks for each in block)
        }
        for command in commands:
            original = originals.get(command)
            if block := blocks.get(command):
                if command is block[0]:
                    proved = [each for each in map(originals.get, block) if each and known.is_target(each)]
                    whole = replace(
                        command, lexed=[token for each in block for token in each.tokens], shift=0
                    )
                    if not proved:
                        pending.append(whole)
                        continue
                    target, useful = proved[-1], True
                    self._replaced |= {each.name: "" for each in proved}
                    self._replaced[target.name] = _opened(opens, target, self._mutual(code, block, originals))
                    self._add(target, code, pending, opens, inherited)
                    pending = []
            elif original and known.is_target(original):
                target, useful = original, True
                self._replaced[original.name] = _opened(opens, target, self._reproved(target, code, command))
                self._add(target, code, pending, opens, inherited)
                pending = []
            elif original:
                if not restates(original, command):
                    self._replaced[original.name] = code[command.start : command.end]
            elif command in strays or known.is_echo(command) or command.kind in HEADER:
                continue
            elif command.kind in ("open", "set_option"):
                opens += scoped_line(code[command.start : command.end], self._source)
            else:
                pending.append(command)
        self._add(target, code, pending, opens, inherited)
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
            word = next((token.text for token in tokenize(proof) if token.text != "("), "")
            is_tactic = _TACTIC.fullmatch(word) or proof.startswith(("rfl;", "rfl\n"))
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
            is_unnamed = name[0] == " " and not name.startswith(" example")  # as a notation or an instance is
            if name not in self._inherited or components(name)[-1] in mentioned or "@[" in text or is_unnamed:
                mentioned |= _mentions([text])
                kept.append((target, text))
        return kept[::-1]

    def _add(self, target: Command, code: str, commands: list[Command], opens: str, inherited: bool) -> None:
        for command in commands:
            said = " ".join(words(command.tokens))
            name = (
                command.name.removeprefix(target.namespace)
                if command.name and not command.anonymous
                else f" {said}"
            )
            text = _shift(self._spelt(code, command), _margin(target) - _margin(command))
            self._added[name] = (target, _opened(opens, target, text))
            (self._inherited.add if inherited else self._inherited.discard)(name)

    def _mutual(self, code: str, block: Sequence[Command], originals: Mapping[Command, Command]) -> str:
        def member(command: Command) -> str:
            original = originals.get(command)
            return self._reproved(original, code, command) if original else self._spelt(code, command)

        return "\n".join(map(member, block))

    def _spelt(self, code: str, command: Command) -> str:
        """Only some libraries make `lemma` a keyword, and models write it everywhere."""
        if command.kind != "lemma" or any(each.kind == "lemma" for each in self._commands):
            return code[command.start : command.end]
        keyword = command.tokens[command.keyword]
        text = f"{code[command.start : keyword.start]}theorem{code[keyword.end : command.end]}"
        return _shift(text, 2) if _hangs_on_its_column(text) else text

    def _reproved(self, target: Command, code: str, command: Command) -> str:
        """The task's own modifiers and statement, unless they were changed, with the command's proof."""
        shift = _margin(target) - _margin(command)
        own, prefixes = _prefixes(self._source, target), _prefixes(code, command)
        own_words, given_words = (" ".join(words(tokenize(text))) for text in (own, prefixes))
        if given_words == own_words or own_words not in given_words:
            prefixes = own + ("" if given_words == own_words else prefixes)
        body = code[command.statement_end : command.end]
        if claim(command) == claim(target) and not _hangs_on_its_column(body):
            return prefixes + self._statement(target).removeprefix(own) + _shift(body, shift)
        modifiers = self._source[target.start + len(own) : target.tokens[target.keyword].start]
        return prefixes + modifiers + _shift(code[command.tokens[command.keyword].start : command.end], shift)

    def _statement(self, target: Command) -> str:
        return self._source[target.start : target.statement_end]

    def _current(self, command: Command) -> str:
        return self._replaced.get(command.name, self._source[command.start : command.end])


def _mutual_blocks(commands: Sequence[Command]) -> dict[Command, Sequence[Command]]:
    """For each command from a `mutual` to its `end`, all of those."""
    blocks: dict[Command, Sequence[Command]] = {}
    first = None
    for at, command in enumerate(commands):
        if command.kind == "mutual":
            first = at
        elif command.kind == "end" and first is not None:
            blocks |= dict.fromkeys(commands[first : at + 1], commands[first : at + 1])
            first = None
    return blocks


def _afterthoughts(
    commands: Sequence[Command], originals: Mapping[Command, Command], known: Counterparts
) -> set[Command]:
    """What follows a reply's last proof and cannot serve it: trials of it, and the rest of a longer file."""
    proofs = [
        at for at, each in enumerate(commands) if each in originals and known.is_target(originals[each])
    ]
    after = commands[proofs[-1] + 1 :] if proofs else []
    trials = {each for each in after if each.kind == "example" or each.kind.startswith("#")}
    return trials.union(dropwhile(lambda each: each not in originals, after))


def _opened(opens: str, target: Command, text: str) -> str:
    return opens.replace("\n", "\n" + " " * _margin(target)) + text


def _prefixes(text: str, command: Command) -> str:
    return text[command.start : command.tokens[command.modifiers].start]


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
