"""A Lean file as a list of commands, as far as tokens and layout can tell."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from msgspec.structs import replace

from refold.events.base import Record
from refold.runtime.verifiers.lean.tokens import CLOSING, OPENING, Token, tokenize, with_depth, words

THEOREMS = frozenset(["theorem", "lemma", "example"])
PROVABLE = THEOREMS | {"def", "abbrev", "instance"}
DECLARATIONS = PROVABLE | {"axiom", "opaque", "structure", "class", "inductive"}
HEADER = frozenset(["module", "prelude", "import"])
SCOPING = frozenset(["namespace", "section", "mutual", "end"])
# Lean reserves these words, so each begins a command wherever it stands.
KEYWORDS = (DECLARATIONS - {"lemma"}).union(
    SCOPING,
    ["import", "open", "export", "variable", "universe", "set_option", "attribute", "include", "omit"],
    ["notation", "infix", "infixl", "infixr", "prefix", "postfix", "syntax", "declare_syntax_cat"],
    ["macro", "macro_rules", "elab", "elab_rules", "binder_predicate", "unif_hint", "simproc", "dsimproc"],
    ["initialize", "builtin_initialize", "run_cmd", "run_elab", "run_meta", "seal", "unseal"],
    ["grind_pattern", "add_decl_doc", "#eval", "#eval!", "#exit", "#print", "#guard", "#guard_msgs"],
)
MODIFIERS = frozenset(
    [
        "private",
        "protected",
        "public",
        "noncomputable",
        "unsafe",
        "partial",
        "nonrec",
        "meta",
        "local",
        "scoped",
    ]
)
CLAUSES = frozenset(["termination_by", "termination_by?", "decreasing_by", "where"])
_CONTINUATIONS = CLAUSES | {"by", "deriving", "with", "fun", "then", "else", "partial_fixpoint", "in"}
_AWAITS_MORE = frozenset([":=", ":", "by", "=>", ",", "do", "where", "→", "↔", "=", "∧", "∨", "<;>", "calc"])
_LOCAL_DEFINITIONS = frozenset(["let", "have", "letI", "haveI", "let_fun"])


class Command(Record, frozen=True):
    """Its tokens are `... in` prefixes, then modifiers, the keyword, the statement and the body."""

    tokens: Sequence[Token]
    modifiers: int
    keyword: int
    body: int
    name: str = ""  # in full, for a declaration
    namespace: str = ""  # around it, with a final dot

    @property
    def kind(self) -> str:
        return self.tokens[self.keyword].text

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def end(self) -> int:
        return self.tokens[-1].end

    @property
    def body_start(self) -> int:
        return self.tokens[self.body].start if self.body < len(self.tokens) else self.end

    @property
    def statement(self) -> list[str]:
        return words(self.tokens[self.keyword : self.body])

    @property
    def anonymous(self) -> bool:
        return self.name.startswith(("example#", "instance#"))


@lru_cache(maxsize=64)
def outline(text: str) -> Sequence[Command]:
    return read_commands(text, 0, len(text))


def read_commands(text: str, start: int, end: int, namespace: str = "") -> list[Command]:
    """The commands of a stretch that begins at one, inside `namespace`."""
    tokens = list(tokenize(text, start, end))
    scopes = [namespace[: dot + 1] for dot, character in enumerate(namespace) if character == "."]
    unnamed: Counter[str] = Counter()
    commands = []
    for first, modifiers, keyword, last in _extents(tokens):
        own, at = tokens[first:last], keyword - first
        inside = scopes[-1] if scopes else ""
        kind = own[at].text
        name = _full_name(own, at, inside, unnamed) if kind in DECLARATIONS else ""
        body = _body(own, at) if kind in PROVABLE else len(own)
        commands.append(Command(own, modifiers - first, at, body, name, inside))
        if kind in SCOPING:
            _rescope(scopes, kind, own[at + 1].text if at + 1 < len(own) else "")
    return commands


def _rescope(scopes: list[str], kind: str, label: str) -> None:
    for part in label.split("."):
        if kind == "end":
            del scopes[-1:]
        else:
            inside = scopes[-1] if scopes else ""
            scopes.append(f"{inside}{part}." if kind == "namespace" else inside)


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


def _extents(tokens: Sequence[Token]) -> list[tuple[int, int, int, int]]:
    """For each command, the indices of its first token, its modifiers, its keyword and its end."""
    heads = list(_heads(tokens))
    extents: list[tuple[int, int, int, int]] = []
    end = len(tokens)
    for (first, keyword), (following, _) in reversed(list(pairwise([*heads, (end, end)]))):
        is_prefix = tokens[following - 1].text == "in"
        if is_prefix and following == end and extents:
            extents[-1] = (first, *extents[-1][1:])
        elif (
            first
            and tokens[keyword].text in ("open", "set_option")
            and "in" in words(tokens[first:following])
        ):
            continue  # a tactic or a term: it belongs to the command before it
        else:
            extents.append((first, first, keyword, end))
        end = first
    return extents[::-1]


def _heads(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """Where each command's modifiers begin, and where its keyword is."""
    depth, lead, keyword = 0, None, None
    flush_left = False  # the command's own lines begin in the first column, so that column says nothing
    for index, token in enumerate(tokens):
        text = token.text
        if (
            depth
            and token.indent == 0
            and (text in KEYWORDS or text in ("lemma", "@[") or token.kind == "doc")
        ):
            depth = 0  # a broken proof left a bracket open
        if depth == 0:
            if text in MODIFIERS or text == "@[" or token.kind == "doc":
                lead = index if lead is None else lead
            elif (
                keyword is None
                or _is_keyword(tokens, index, lead)
                or (not flush_left and _is_foreign(tokens, index, lead))
            ):
                yield 0 if keyword is None else index if lead is None else lead, index
                lead, keyword, flush_left = None, index, False
            else:
                lead = None
                flush_left = flush_left or (
                    token.indent == 0 and token.kind == "name" and text not in _CONTINUATIONS
                )
        if text in OPENING:
            depth += 1
        elif text in CLOSING and depth:
            depth -= 1


def _is_keyword(tokens: Sequence[Token], index: int, lead: int | None) -> bool:
    token, before = tokens[index], tokens[index - 1]
    if token.text == "lemma":  # a keyword only where a library makes it one
        begins = token.indent is not None or lead is not None or before.text == "in"
        return begins and index + 1 < len(tokens) and tokens[index + 1].kind == "name"
    if token.text == "deriving":
        return words(tokens[index + 1 : index + 2]) == ["instance"]
    if token.text not in KEYWORDS:
        return False
    return before.text not in ("deriving", "class") and not (
        before.text in ".`" and before.end == token.start
    )


def _is_foreign(tokens: Sequence[Token], index: int, lead: int | None) -> bool:
    """Whether a word in the first column begins a command that a library defines."""
    token, first = tokens[index], index if lead is None else lead
    if tokens[first].indent != 0 or token.text in _CONTINUATIONS:
        return False
    is_word = token.kind == "name" or (token.text.startswith("#") and len(token.text) > 1)
    return is_word and tokens[first - 1].text not in _AWAITS_MORE


def _body(tokens: Sequence[Token], keyword: int) -> int:
    """The index of the `:=`, `where` or first `|` that ends a statement."""
    definitions, in_match, bar = 0, False, None
    for index, token, depth in with_depth(tokens, keyword):
        if depth > 0:
            continue
        if token.text in _LOCAL_DEFINITIONS:
            definitions += 1
        elif token.text == ":=" and definitions:
            definitions -= 1
        elif token.text in (":=", "where"):
            return index
        elif token.text == "match" or (token.text == "|" and tokens[index - 1].text == "fun"):
            in_match = True
        elif token.text in ("fun", "λ"):
            bar = None
        elif token.text == "|" and bar is None and not in_match and _stands_apart(tokens, index):
            bar = index
        elif token.text == "=>" and bar is not None:
            return bar
    return len(tokens)


def _stands_apart(tokens: Sequence[Token], index: int) -> bool:
    """Tells the bar of an alternative from those of an absolute value."""
    bar = tokens[index]
    return index + 1 < len(tokens) and tokens[index - 1].end < bar.start and bar.end < tokens[index + 1].start


def attach_strays(commands: Sequence[Command], is_known: Callable[[Command], bool]) -> list[Command]:
    """Read unknown words in the first column as more of the proof before them, for Lean to make sense of."""
    groups: list[list[Command]] = []
    for command in commands:
        is_foreign = command.kind not in KEYWORDS and not command.name
        if is_foreign and groups and groups[-1][0].kind in PROVABLE and not is_known(command):
            groups[-1].append(command)
        else:
            groups.append([command])
    return [replace(group[0], tokens=[token for each in group for token in each.tokens]) for group in groups]


def differing(base: str, text: str, including: Sequence[int] = ()) -> tuple[range, list[Command]]:
    """The stretch in which `text` departs from `base`: its indices in the base's outline, and its commands.

    It takes in the indices `including`, and one unchanged command on either side.
    """
    commands = outline(base)
    same = shared_start(base, text)
    tail = len(base) - shared_start(base[same:][::-1], text[same:][::-1])
    begun = sum(command.start < same for command in commands)
    touched = sum(command.start <= tail for command in commands)
    first = max(min([begun - 1, *including]) - 1, 0)
    last = min(max([touched - 1, *including]) + 2, len(commands))
    start = commands[first].start if first else 0
    end = commands[last].start + len(text) - len(base) if last < len(commands) else len(text)
    return range(first, last), read_commands(text, start, end, commands[first].namespace if first else "")


def shared_start(left: str, right: str) -> int:
    """The length of the longest common prefix."""
    low, high = 0, min(len(left), len(right))
    while low < high:
        middle = (low + high + 1) // 2
        if right.startswith(left[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low
