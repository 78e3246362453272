"""A Lean file as a list of commands."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import AnyStr

from refold.runtime.verifiers.lean.text.boundaries import KEYWORDS, body_index, extents
from refold.runtime.verifiers.lean.text.tokens import CLOSING, Token, tokenize, unquoted, words

THEOREMS = frozenset(["theorem", "lemma", "example"])
PROVABLE = THEOREMS | {"def", "abbrev", "instance"}
DECLARATIONS = PROVABLE | {"axiom", "opaque", "structure", "class", "inductive"}
HEADER = frozenset(["module", "prelude", "import"])
SCOPING = frozenset(["namespace", "section", "mutual", "end"])
TERMINATION = frozenset(["termination_by", "termination_by?", "decreasing_by"])
CLAUSES = TERMINATION | {"where"}
PLACEHOLDERS = frozenset(["sorry", "admit"])

_BEFORE_A_TACTIC = frozenset("by ; · . <;> => | ( try all_goals any_goals repeat".split())
_AFTER_A_TACTIC = CLOSING | {";", ",", "|"}

Scopes = tuple[str, "Scopes"] | None
"""The namespace inside the innermost open scope, with a final dot, and the scopes around that one."""


@dataclass(frozen=True, eq=False)
class Command:
    """Its tokens are `... in` prefixes, then modifiers, the keyword, the statement and the body."""

    lexed: Sequence[Token]
    modifiers: int
    keyword: int
    body: int
    name: str  # in full, for a declaration
    scopes: Scopes
    shift: int = 0  # from where it was lexed: files that differ in one proof share their other tokens

    @cached_property
    def tokens(self) -> Sequence[Token]:
        if not self.shift:
            return self.lexed
        by = self.shift
        return [Token(old.kind, old.text, old.start + by, old.end + by, old.indent) for old in self.lexed]

    @property
    def kind(self) -> str:
        return self.lexed[self.keyword].text

    @property
    def start(self) -> int:
        return self.lexed[0].start + self.shift

    @property
    def end(self) -> int:
        return self.lexed[-1].end + self.shift

    @property
    def body_start(self) -> int:
        return self.lexed[self.body].start + self.shift if self.body < len(self.lexed) else self.end

    @property
    def statement_end(self) -> int:
        return self.lexed[self.body - 1].end + self.shift

    @property
    def statement(self) -> list[str]:
        return words(self.lexed[self.keyword : self.body])

    @property
    def namespace(self) -> str:
        return self.scopes[0] if self.scopes else ""

    @property
    def anonymous(self) -> bool:
        return self.name.startswith(("example#", "instance#"))


class _Outlines:
    """Remembers outlines, and reads a text that begins like an earlier one only where the two differ."""

    CHARACTERS = 4_000_000  # remembered at most; a text whose tokens are shared counts for less
    TEXTS = 256  # a server sees small texts without end, and a token takes far more room than its characters
    BEGINNING = 400

    def __init__(self) -> None:
        self._known: dict[str, tuple[Sequence[Command], int]] = {}
        self._latest: dict[str, str] = {}  # by its beginning
        self._size = 0
        self._lock = Lock()

    def of(self, text: str) -> Sequence[Command]:
        with self._lock:
            if text not in self._known:
                self._read(text)
            commands, _ = self._known[text] = self._known.pop(text)
            return commands

    def _read(self, text: str) -> None:
        base = self._latest.get(text[: self.BEGINNING], "")
        patched = _patched(base, self._known[base][0], text) if base in self._known else None
        size = 200 + len(text) // (10 if patched else 1)
        while self._known and (len(self._known) >= self.TEXTS or self._size + size > self.CHARACTERS):
            oldest = next(iter(self._known))
            self._size -= self._known.pop(oldest)[1]
            self._latest.pop(oldest[: self.BEGINNING], None)
        self._known[text] = patched or read_commands(text, 0, len(text)), size
        if not (base in self._known and base.startswith(text)):  # the whole has more to share than its head
            self._latest[text[: self.BEGINNING]] = text
        self._size += size


outline = _Outlines().of


def read_commands(text: str, start: int, end: int, scopes: Scopes = None) -> list[Command]:
    """The commands of a stretch that begins at one. Those with no name are numbered from its start."""
    tokens = list(tokenize(text, start, end))
    unnamed: Counter[str] = Counter()
    commands = []
    for first, modifiers, keyword, last in extents(tokens):
        own, at = tokens[first:last], keyword - first
        kind = own[at].text
        name = _full_name(own, at, scopes[0] if scopes else "", unnamed) if kind in DECLARATIONS else ""
        body = body_index(own, at) if kind in PROVABLE else len(own)
        commands.append(Command(own, modifiers - first, at, body, name, scopes))
        if kind in SCOPING and words(own[at + 1 : at + 2]) != ["$"]:  # that one is in a macro
            scopes = _rescoped(scopes, kind, own[at + 1].text if at + 1 < len(own) else "")
    return commands


def _rescoped(scopes: Scopes, kind: str, label: str) -> Scopes:
    for part in label.split("."):
        inside, outer = scopes or ("", None)
        namespace = f"{inside}{part}." if kind == "namespace" else inside
        scopes = outer if kind == "end" else (namespace, scopes)
    return scopes


def _full_name(tokens: Sequence[Token], keyword: int, namespace: str, unnamed: Counter[str]) -> str:
    kind = tokens[keyword].text
    following = [token for token in tokens[keyword + 1 : keyword + 8] if token.text not in DECLARATIONS]
    if words(following[:2]) == ["(", "priority"]:
        following = following[5:]
    if kind == "example" or not following or following[0].kind != "name":
        unnamed[kind] += 1
        return f"{kind}#{unnamed[kind]}"
    name = following[0].text
    return name.removeprefix("_root_.") if name.startswith("_root_.") else namespace + name


def placeholders(tokens: Sequence[Token]) -> list[Token]:
    return [token for index, token in enumerate(tokens) if _is_placeholder(tokens, index)]


def _is_placeholder(tokens: Sequence[Token], index: int) -> bool:
    token = tokens[index]
    if token.text == "admit":  # not reserved, so it may be a name
        begins = token.indent is not None or tokens[index - 1].text in _BEFORE_A_TACTIC
        after = tokens[index + 1 : index + 2]
        return begins and all(each.indent is not None or each.text in _AFTER_A_TACTIC for each in after)
    return token.text == "sorry" or unquoted(token.text).removeprefix("_root_.") == "sorryAx"


def lone_placeholder(text: str) -> str:
    """The name of a file's one theorem, if it ends in `sorry` and nothing else there could fail."""
    scenery = HEADER | SCOPING | {"open", "set_option", "variable", "universe"}
    match [command for command in outline(text) if command.kind not in scenery]:
        case [only] if only.kind in THEOREMS and only.lexed[-1].text == "sorry":
            return only.name
    return ""


def attach_strays(commands: Sequence[Command], is_known: Callable[[Command], bool]) -> list[Command]:
    """Read unknown words in the first column as more of the proof before them, for Lean to make sense of."""
    groups: list[list[Command]] = []
    for command in commands:
        is_foreign = command.kind not in KEYWORDS and not command.name
        if is_foreign and groups and groups[-1][0].kind in PROVABLE and not is_known(command):
            groups[-1].append(command)
        else:
            groups.append([command])
    return [replace(group[0], lexed=[token for each in group for token in each.tokens]) for group in groups]


def differing(base: str, text: str, including: Sequence[int] = ()) -> tuple[range, list[Command]]:
    """The stretch in which `text` departs from `base`: its indices in the base's outline, and its commands.

    It takes in the indices `including`, and one unchanged command on either side.
    """
    return _differing(base, outline(base), text, including)


def _differing(
    base: str, commands: Sequence[Command], text: str, including: Sequence[int] = ()
) -> tuple[range, list[Command]]:
    same = shared_start(base, text)
    tail = len(base) - shared_start(base[same:][::-1], text[same:][::-1])
    changed = [
        bisect_left(commands, same, key=lambda command: command.start) - 1,
        bisect_right(commands, tail, key=lambda command: command.start) - 1,
        *including,
    ]
    first, last = max(min(changed) - 1, 0), min(max(changed) + 2, len(commands))
    start, scopes = (commands[first].start, commands[first].scopes) if first else (0, None)
    end = commands[last].start + len(text) - len(base) if last < len(commands) else len(text)
    return range(first, last), read_commands(text, start, end, scopes)


def _patched(base: str, commands: Sequence[Command], text: str) -> list[Command] | None:
    """The outline of `text` from that of `base`, if it is its head or differs only inside declarations."""
    window, fresh = _differing(base, commands, text)
    old, growth = commands[window.start : window.stop], len(text) - len(base)
    if base.startswith(text):
        old, growth = old[: len(fresh)], 0
    if len(fresh) != len(old) or not fresh or words(fresh[0].lexed) != words(old[0].lexed):
        return None
    if (fresh[-1].start, fresh[-1].end) != (old[-1].start + growth, old[-1].end + growth):
        return None
    patched = list(commands[: window.start])
    for before, after in zip(old, fresh, strict=True):
        if (before.statement, before.anonymous) != (after.statement, after.anonymous):
            return None
        patched.append(replace(after, name=before.name))
    return patched + [replace(each, shift=each.shift + growth) for each in commands[window.stop :]]


def shared_start(left: AnyStr, right: AnyStr) -> int:
    """The length of the longest common prefix."""
    low, high = 0, min(len(left), len(right))
    while low < high:
        middle = (low + high + 1) // 2
        if right.startswith(left[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low


def named_outside_proofs(text: str) -> tuple[str, ...]:
    """The last word of each theorem that a statement, a definition or another command may name."""
    theorems, said = set(), set[str]()
    for command in outline(text):
        read = command.lexed
        if command.kind in ("theorem", "lemma"):
            theorems.add(unquoted(command.name).rpartition(".")[2])
            read = [*read[: command.keyword], *read[command.keyword + 2 : command.body]]
        said.update(token.text for token in read)
    return tuple(theorems.intersection(word for name in said for word in unquoted(name).split(".")))
