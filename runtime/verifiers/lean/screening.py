"""What untrusted Lean text may hold. All of it is decided from tokens, before Lean sees the text."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from refold.runtime.verifiers.lean.local_definitions import runnable
from refold.runtime.verifiers.lean.tactic_options import (
    LONGEST_BRACKET,
    bracketed,
    evaluated_options,
    is_native_flag,
)
from refold.runtime.verifiers.lean.text.boundaries import KEYWORDS
from refold.runtime.verifiers.lean.text.outline import DECLARATIONS, Command, read_commands
from refold.runtime.verifiers.lean.text.tokens import (
    CLOSING,
    OPENING,
    Token,
    components,
    tokenize,
    unquoted,
    with_depth,
)

RUNS_CODE = (
    *("run_tac", "run_conv", "run_cmd", "run_elab", "run_meta", "by_elab", "include_str", "eval%", "#eval"),
    *("idbg", "dbg_trace", "#guard", "#leansearch", "#loogle"),
    *("macro", "macro_rules", "elab", "elab_rules", "simproc", "dsimproc", "initialize"),
)
TRUSTS_THE_COMPILER = ("native_decide", "bv_decide", "bv_decide?", "bv_check")
# These run code too. A hypothesis may have such a name, so Lean is asked which is meant.
LIBRARY_TACTICS = ("plausible", "slim_check", "polyrith")
FORBIDDEN = RUNS_CODE + LIBRARY_TACTICS + TRUSTS_THE_COMPILER
_NATIVE_NAMES = frozenset(["reduceBool", "reduceNat", "ofReduceBool", "ofReduceNat", "trustCompiler"])
_QUERY = re.compile(
    r"#(eval|exit|guard|print|check|reduce|synth|time|count_|find|help|lint|\w*search|[lm]oogle)"
)

ATTRIBUTES = frozenset[str]().union(
    ["simp", "grind", "grind!", "grind?", "lia", "ext", "norm_cast", "push_cast", "gcongr", "aesop", "defeq"],
    ["refl", "symm", "trans", "congr", "mono", "fun_prop", "continuity", "measurability", "bound"],
    ["elab_as_elim", "inline", "specialize", "semireducible"],
)
_OPTION = re.compile(
    r"""max(Heartbeats|RecDepth|SynthPendingDepth) | exponentiation\.threshold | smartUnfolding | simprocs
    | cbv\.maxSteps | autoImplicit | relaxedAutoImplicit
    | (synthInstance|linter|pp|backward|tactic|diagnostics)(\.[\w.]+)?
    | \w+\.warning | aesop\.(warn|check)\.[\w.]+ | trace\.(Meta|grind|aesop|omega|split)(\.[\w.]+)?""",
    re.VERBOSE,
)
_BEFORE_A_TACTIC = frozenset(
    ["by", ";", "·", ".", "<;>", "=>", "|", "(", "try", "all_goals", "any_goals", "repeat"]
)
_AFTER_A_TACTIC = CLOSING | {";", ",", "|"}
_BEFORE_A_PHASE = ("aesop", "add", "erase", ",", "[")
_COMMANDS_ONLY = KEYWORDS - {"open", "set_option"}
_NEVER_FIELDS = DECLARATIONS | {"attribute"}
_SORRY_AXIOM = ("sorryAx", "_root_.sorryAx")
_SEPARATORS = OPENING | CLOSING | {",", ";", "."}
# Wherever these stand in text that Lean might read in another way, they are taken to be code.
_ALARMING = re.compile(
    "|".join(re.escape(word) + "(?![a-z])" * word[0].isalpha() for word in FORBIDDEN)
    + r"|debug\.\w+|trace\.profiler|[rR]educe(Bool|Nat)"
)
# These have honest uses as tokens, so they alarm only inside what we take for a comment or a string.
_ALARMING_UNREAD = re.compile(r"unsafe|@\[|attribute|set_option")
_DEFINING = re.compile(r"(?<![a-z])(def|abbrev|instance|opaque|rec|where)(?![a-z])")
_BAD_ESCAPE = re.compile(r"""(?:[^\\]++|\\[\\"'nrt]|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4})*+\\""")


def screen_statement(statement: str) -> list[str]:
    """Why an untrusted `theorem NAME ... : CLAIM`, with no proof, may not be elaborated. Empty if it may."""
    proved = f"{statement}\n:= by trivial"
    commands = read_commands(proved, 0, len(proved))
    tokens = list(tokenize(statement))
    reasons = list(objections(statement, tokens))
    if len(commands) != 1 or commands[0].keyword or commands[0].kind not in ("theorem", "lemma"):
        reasons.append("is not one theorem and nothing else")
    elif commands[0].body_start != len(statement) + 1 or not _is_balanced(tokens):
        reasons.append("is not a whole statement, or goes on into a proof")
    reasons += [f"uses `{token.text}`, which runs code" for token in tokens if token.text in LIBRARY_TACTICS]
    reasons += runnable(dict.fromkeys(commands), commands)
    if placeholders(tokens):
        reasons.append("holds a placeholder")
    return list(dict.fromkeys(reasons))


def objections(text: str, tokens: Sequence[Token]) -> Iterator[str]:
    """What is not allowed in a stretch of untrusted `text`, which has these tokens."""
    for index, token in enumerate(tokens):
        following = tokens[index + 1].text if index + 1 < len(tokens) else ""
        word = token.text + "%" if following == "%" and token.text == "eval" else token.text
        name = components(word)[-1] if token.kind == "name" else ""
        if word == "unsafe" and not _is_aesop_phase(tokens, index):
            yield "uses `unsafe`, which steps outside Lean's logic"
        elif word in RUNS_CODE or _QUERY.match(word):
            yield f"uses `{word}`, which runs code or queries Lean"
        elif word in TRUSTS_THE_COMPILER or name in _NATIVE_NAMES or is_native_flag(tokens, index):
            yield f"uses `{word}`, which trusts the compiler instead of the kernel"
        elif word == "set_option" and not _OPTION.fullmatch(following):
            yield f"sets the option `{following}`; only limits, linters and printing may be set"
        elif word == "`" and following == "(":
            yield "quotes syntax, which could take in the protected commands after it"
        elif word == "@[":
            yield from _attribute_objections(tokens, index)
        elif word == "attribute":
            yield from _attribute_objections(tokens, index + 1, is_for_others=True)
    yield from option_objections(tokens)
    if (alarm := _alarm(text)) and may_be_read_otherwise(text):
        yield f"has `{alarm[0]}` where Lean might not read it as a comment or string"


def hidden_commands(command: Command) -> Iterator[str]:
    """The words of commands inside a declaration. After a syntax error, Lean would go on from there."""
    for before, token in pairwise(command.tokens[command.keyword :]):
        is_field = before.text == "." and before.end == token.start and token.text not in _NEVER_FIELDS
        if token.text in _COMMANDS_ONLY and not is_field:
            yield f"adds `{token.text}` inside a proof; only lemmas may be added"


def option_objections(tokens: Sequence[Token], configurable: Collection[str] = ()) -> Iterator[str]:
    for name in evaluated_options(tokens, configurable):
        yield f"gives the option `{name}` a value that is not plain data, which Lean would run as code"


def placeholders(tokens: Sequence[Token]) -> list[Token]:
    return [token for index, token in enumerate(tokens) if _is_placeholder(tokens, index)]


def _is_placeholder(tokens: Sequence[Token], index: int) -> bool:
    token = tokens[index]
    if token.text == "admit":  # not reserved, so it may be a name
        begins = token.indent is not None or tokens[index - 1].text in _BEFORE_A_TACTIC
        after = tokens[index + 1 : index + 2]
        return begins and all(each.indent is not None or each.text in _AFTER_A_TACTIC for each in after)
    return token.text == "sorry" or (token.kind == "name" and unquoted(token.text) in _SORRY_AXIOM)


def _is_aesop_phase(tokens: Sequence[Token], index: int) -> bool:
    before = [token.text for token in tokens[max(index - LONGEST_BRACKET, 0) : index]]
    return any(word in ("aesop", "aesop?") for word in before) and before[-1] in _BEFORE_A_PHASE


def _attribute_objections(
    tokens: Sequence[Token], index: int, *, is_for_others: bool = False
) -> Iterator[str]:
    inside = bracketed(tokens, index)
    if len(inside) == LONGEST_BRACKET:
        yield "has a list of attributes that does not end"
    expects_name = True
    for at, token, depth in with_depth(inside):
        if expects_name and token.text not in ("local", "scoped"):
            is_local = at > 0 and inside[at - 1].text == "local"
            if token.text not in ATTRIBUTES or (is_for_others and not is_local):
                yield f"adds the attribute `{token.text}`, which can change what later text means"
            expects_name = False
        expects_name = expects_name or (depth == 0 and token.text == ",")


def _alarm(text: str) -> re.Match[str] | None:
    alarm = _ALARMING.search(text)
    if alarm or not (_ALARMING_UNREAD.search(text) or _DEFINING.search(text)):
        return alarm
    unread = " ".join(unread_parts(text))
    return _ALARMING_UNREAD.search(unread) or (
        _DEFINING.search(unread) if re.search(":=|=>", unread) else None
    )


def unread_parts(text: str) -> Iterator[str]:
    """The comments, strings and quoted names of a text."""
    position = 0
    for token in tokenize(text):
        is_unread = token.kind in ("string", "doc", "unclosed") or "«" in token.text
        yield text[position : token.end if is_unread else token.start]
        position = token.end
    yield text[position:]


def may_be_read_otherwise(text: str) -> bool:
    """Whether Lean might cut the text up in another way than we do.

    A project has tokens of its own. And after a bad character Lean goes on from there, even inside a string.
    """
    if "\t" in text or "\r" in text:
        return True
    position = 0
    for token in (*tokenize(text), Token("symbol", "", len(text), len(text), None)):
        before = text[position - 1] if position else " "
        if not before.isspace() and before not in _SEPARATORS:
            # What is glued to a symbol may be the end of a longer token.
            is_glued_word = token.start == position and token.text.endswith(FORBIDDEN)
            if is_glued_word or text.startswith(("--", "/-", '"', "«"), position):
                return True
        if _is_odd(token):
            return True
        position = token.end
    return False


def _is_odd(token: Token) -> bool:
    if token.kind == "string":
        return "{" in token.text or token.text.startswith("r") or _BAD_ESCAPE.match(token.text) is not None
    return token.kind == "unclosed" or (token.kind == "char" and token.text[1] in '"«\\')


def _is_balanced(tokens: Sequence[Token]) -> bool:
    depths = [depth for _, _, depth in with_depth(tokens)]
    is_closed = min(depths) == 0 == depths[-1] and tokens[-1].text not in OPENING
    return is_closed and not any(token.text in _COMMANDS_ONLY for token in tokens[1:])
