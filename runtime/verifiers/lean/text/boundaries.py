"""Where commands and their bodies begin, as far as tokens and layout can tell."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from refold.runtime.verifiers.lean.text.tokens import CLOSING, OPENING, Token, with_depth, words

# Lean reserves these words, so each begins a command wherever it stands.
KEYWORDS = frozenset[str]().union(
    ["theorem", "example", "def", "abbrev", "instance", "axiom", "opaque", "structure", "class", "inductive"],
    ["namespace", "section", "mutual", "end"],
    ["import", "open", "export", "variable", "universe", "set_option", "attribute", "include", "omit"],
    ["notation", "infix", "infixl", "infixr", "prefix", "postfix", "syntax", "declare_syntax_cat"],
    ["macro", "macro_rules", "elab", "elab_rules", "binder_predicate", "unif_hint", "simproc", "dsimproc"],
    ["initialize", "builtin_initialize", "run_cmd", "run_elab", "run_meta", "seal", "unseal"],
    ["coinductive", "simproc_decl", "dsimproc_decl", "declare_simp_like_tactic"],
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
_CONTINUATIONS = frozenset(["by", "where", "deriving", "with", "fun", "then", "else", "in"]).union(
    ["termination_by", "termination_by?", "decreasing_by", "partial_fixpoint"]
)
_AWAITS_MORE = frozenset([":=", ":", "by", "=>", ",", "do", "where", "→", "↔", "=", "∧", "∨", "<;>", "calc"])
LOCAL_DEFINITIONS = frozenset(["let", "have", "letI", "haveI", "let_fun", "let_delayed", "let_tmp"])


def extents(tokens: Sequence[Token]) -> list[tuple[int, int, int, int]]:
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
            is_argument = text == "[" and lead is not None  # as in Mathlib's `scoped[NS] notation`
            if text in MODIFIERS or text == "@[" or token.kind == "doc" or is_argument:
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


def body_index(tokens: Sequence[Token], keyword: int) -> int:
    """The index of the `:=`, `where` or first `|` that ends a statement."""
    definitions, in_match, bar = 0, False, None
    for index, token, depth in with_depth(tokens, keyword):
        if depth > 0:
            continue
        if token.text in LOCAL_DEFINITIONS:
            definitions += 1
        elif token.text in (":=", "←") and definitions:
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
