"""What untrusted Lean text may hold. All of it is decided from tokens, before Lean sees the text."""

import re
from collections.abc import Iterator, Sequence

from refold.runtime.verifiers.lean.outline import KEYWORDS, read_commands
from refold.runtime.verifiers.lean.tokens import CLOSING, OPENING, Token, components, tokenize, with_depth

RUNS_CODE = (
    *("run_tac", "run_conv", "run_cmd", "run_elab", "run_meta", "by_elab", "include_str", "eval%", "#eval"),
    *(
        "unsafe",
        "idbg",
        "dbg_trace",
        "plausible",
        "slim_check",
        "polyrith",
        "#guard",
        "#leansearch",
        "#loogle",
    ),
    *("macro", "macro_rules", "elab", "elab_rules", "simproc", "dsimproc", "initialize"),
)
TRUSTS_THE_COMPILER = ("native_decide", "bv_decide", "bv_decide?", "bv_check")
FORBIDDEN = RUNS_CODE + TRUSTS_THE_COMPILER
_NATIVE_NAMES = frozenset(["reduceBool", "reduceNat", "ofReduceBool", "ofReduceNat", "trustCompiler"])
_QUERY = re.compile(
    r"#(eval|exit|guard|print|check|reduce|synth|time|count_|find|help|lint|\w*search|[lm]oogle)"
)

ATTRIBUTES = frozenset(
    ["simp", "grind", "ext", "norm_cast", "push_cast", "gcongr", "aesop", "refl", "symm", "trans", "congr"]
).union(["elab_as_elim", "inline", "mono", "fun_prop", "continuity", "measurability", "bound"])
_OPTION = re.compile(
    r"""max(Heartbeats|RecDepth|SynthPendingDepth) | exponentiation\.threshold | smartUnfolding | simprocs
    | (synthInstance|linter|pp|backward|tactic|diagnostics)(\.[\w.]+)? | \w+\.warning | trace\.Meta\.[\w.]+""",
    re.VERBOSE,
)
_CONFIGURABLE = re.compile(
    r"""(d?simp\w*|e?rw\w*|rewrite|\w*omega|decide|grind\w*|lia|cutsat|grobner|aesop|n?linarith
    |norm_\w+|\w+_cast|ring\w*|field_simp|apply_\w+|solve_by_elim|congr|convert|tauto|abel\w*|mvcgen|bv_\w+
    |(exact|apply)(?=\?))[?!]*""",
    re.VERBOSE,
)
_PLAIN_VALUE = re.compile(
    r"true|false|none|some|with|[\w.]*(TransparencyMode\.\w+|Occurrences\.\w+|neutralConfig)"
)
_PLAIN_SYMBOLS = frozenset(["(", ")", "[", "]", "{", "}", ",", ".", ":=", "*", "+", "^"])
_BEFORE_A_TACTIC = frozenset(
    ["by", ";", "·", ".", "<;>", "=>", "|", "(", "try", "all_goals", "any_goals", "repeat"]
)
_SEPARATORS = OPENING | CLOSING | {",", ";", "."}
_LONGEST_OPTION = 200  # tokens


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
    if placeholders(tokens):
        reasons.append("holds a placeholder")
    return list(dict.fromkeys(reasons))


def objections(text: str, tokens: Sequence[Token]) -> Iterator[str]:
    """What is not allowed in a stretch of untrusted `text`, which has these tokens."""
    for index, token in enumerate(tokens):
        following = tokens[index + 1].text if index + 1 < len(tokens) else ""
        word = token.text + "%" if following == "%" and token.text == "eval" else token.text
        name = components(word)[-1] if token.kind == "name" else ""
        if word in RUNS_CODE or _QUERY.match(word):
            yield f"uses `{word}`, which runs code or queries Lean"
        elif word in TRUSTS_THE_COMPILER or name in _NATIVE_NAMES or _is_native_flag(tokens, index, name):
            yield f"uses `{word}`, which trusts the compiler instead of the kernel"
        elif word == "set_option" and not _OPTION.fullmatch(following):
            yield f"sets the option `{following}`; only limits, linters and printing may be set"
        elif word == "@[":
            yield from _attribute_objections(tokens, index)
        elif _CONFIGURABLE.fullmatch(word) or following == "(":
            yield from _option_objections(tokens, index)
    if _may_be_read_otherwise(text):
        hidden = (
            word
            for word in FORBIDDEN
            if re.search(re.escape(word) + ("" if "#" in word else "(?![a-z])"), text)
        )
        yield from (f"has `{word}` where Lean might not read it as a comment or string" for word in hidden)


def placeholders(tokens: Sequence[Token]) -> list[Token]:
    return [token for index, token in enumerate(tokens) if _is_placeholder(tokens, index)]


def plain_options(tokens: Sequence[Token]) -> Iterator[Token]:
    """The brackets that open a `(name := value)` whose value is plain data."""
    for index, token in enumerate(tokens):
        if _opens_option(tokens, index) and _is_plain(_bracketed(tokens, index)):
            yield token


def _is_placeholder(tokens: Sequence[Token], index: int) -> bool:
    token = tokens[index]
    if token.text == "admit":  # not reserved, so it may be a name
        begins_tactic = token.indent is not None or tokens[index - 1].text in _BEFORE_A_TACTIC
        after = tokens[index + 1] if index + 1 < len(tokens) else None
        return begins_tactic and (
            after is None or after.indent is not None or after.text in (*CLOSING, ";", ",", "|")
        )
    return token.text == "sorry" or (
        token.kind == "name" and "sorryAx" in token.text and components(token.text)[-1] == "sorryAx"
    )


def _is_native_flag(tokens: Sequence[Token], index: int, name: str) -> bool:
    if name != "native":
        return False
    is_switched_on = tokens[index - 1].text == "+" and tokens[index - 1].end == tokens[index].start
    assigned = [token.text for token in tokens[index + 1 : index + 3]]
    is_set = tokens[index - 1].text not in ("have", "let") and assigned[:1] == [":="]
    return is_switched_on or (is_set and assigned != [":=", "false"])


def _attribute_objections(tokens: Sequence[Token], index: int) -> Iterator[str]:
    inside = _bracketed(tokens, index)
    if len(inside) == _LONGEST_OPTION:
        yield "has a list of attributes that does not end"
    expects_name = True
    for _, token, depth in with_depth(inside):
        if expects_name and token.text not in ("local", "scoped"):
            if token.text not in ATTRIBUTES:
                yield f"adds the attribute `{token.text}`, which can change what later text means"
            expects_name = False
        expects_name = expects_name or (depth == 0 and token.text == ",")


def _option_objections(tokens: Sequence[Token], index: int) -> Iterator[str]:
    """Lean compiles and runs the values of a tactic's options, so they must be plain data."""
    is_tactic = _CONFIGURABLE.fullmatch(tokens[index].text)
    position = index + 1
    while position + 1 < len(tokens):
        if is_tactic and tokens[position].text in "+-" and tokens[position].end == tokens[position + 1].start:
            position += 2
            is_tactic = None if _CONFIGURABLE.fullmatch(tokens[position - 1].text) else is_tactic
            continue
        if not _opens_option(tokens, position):
            return
        name, inside = components(tokens[position + 1].text)[-1], _bracketed(tokens, position)
        takes_tactics = name in ("disch", "discharger") and "do" not in (token.text for token in inside)
        if (is_tactic or name == "config") and not takes_tactics and not _is_plain(inside):
            yield f"gives the option `{name}` a value that is not plain data, which Lean would run as code"
        if not is_tactic:
            return
        position += len(inside) + 2


def _opens_option(tokens: Sequence[Token], index: int) -> bool:
    ahead = tokens[index : index + 3]
    return len(ahead) == 3 and ahead[0].text == "(" and ahead[1].kind == "name" and ahead[2].text == ":="


def _bracketed(tokens: Sequence[Token], opening: int) -> Sequence[Token]:
    """What stands inside a bracket, up to a length that no honest option has."""
    inside = tokens[opening + 1 : opening + 1 + _LONGEST_OPTION]
    return inside[: next((index for index, _, depth in with_depth(inside) if depth < 0), len(inside))]


def _is_plain(option: Sequence[Token]) -> bool:
    for index, token in enumerate(option):
        is_field = index + 1 < len(option) and option[index + 1].text == ":="
        is_case = (
            index > 1 and option[index - 1].text == "." and option[index - 2].text in (":=", "(", "some")
        )
        is_name = token.kind == "name" and (is_field or is_case or _PLAIN_VALUE.fullmatch(token.text))
        if not (is_name or token.kind == "number" or token.text in _PLAIN_SYMBOLS):
            return False
    return len(option) < _LONGEST_OPTION


def _may_be_read_otherwise(text: str) -> bool:
    """Whether Lean, with a project's own tokens, might cut the text up in another way than we do."""
    position = 0
    for token in (*tokenize(text), Token("symbol", "", len(text), len(text), None)):
        glued_to_a_symbol = position > 0 and not (
            text[position - 1].isspace() or text[position - 1] in _SEPARATORS
        )
        if token.kind == "unclosed" or (glued_to_a_symbol and text.startswith(("--", "/-"), position)):
            return True
        if token.kind == "string" and ("{" in token.text or token.text.startswith("r")):
            return True
        if token.kind == "char" and token.text[1] in '"«\\':
            return True
        if (
            glued_to_a_symbol
            and token.start == position
            and (token.kind == "doc" or token.text.endswith(FORBIDDEN))
        ):
            return True
        position = token.end
    return False


def _is_balanced(tokens: Sequence[Token]) -> bool:
    depths = [depth for _, _, depth in with_depth(tokens)]
    is_closed = min(depths) == 0 == depths[-1] and tokens[-1].text not in OPENING
    return is_closed and not any(token.text in KEYWORDS - {"open", "set_option"} for token in tokens[1:])
