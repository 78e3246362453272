"""Lean compiles and runs the value of a tactic's option, so an untrusted one must be plain data."""

import re
from collections.abc import Collection, Iterator, Sequence

from refold.runtime.verifiers.lean.text.tokens import Token, unquoted, with_depth

LONGEST_BRACKET = 200  # tokens; no honest option or list of attributes has more

# Refused before Lean is asked. A worker knows the others from the parser, plain `lean` from its vocabulary.
_CONFIGURABLE = re.compile(
    r"""( d?simpa? | simp_\w+ | e?rwa? | rewrite | \w*omega | decide | grind | lia | cutsat | grobner
    | aesop | n?linarith | norm_num | \w+_cast | ring_nf | field_simp | apply_(rules|assumption) | congr
    | solve_by_elim | convert | tauto | abel_nf | mvcgen | bv_normalize | (exact|apply)(?=\?) )[?!]*""",
    re.VERBOSE,
)
_PLAIN_NAME = re.compile(
    r"true|false|none|some|with|[\w.]*((TransparencyMode|Occurrences)\.\w+|neutralConfig)"
)
_PLAIN_SYMBOLS = frozenset(["(", ")", "[", "]", "{", "}", ",", ".", ":=", "*", "+", "^"])


def plain_options(tokens: Sequence[Token]) -> Iterator[Token]:
    """The brackets that open a `(name := value)` whose value is plain data."""
    for index, token in enumerate(tokens):
        if opens_option(tokens, index) and _is_plain(bracketed(tokens, index)):
            yield token


def names_in_options(tokens: Sequence[Token]) -> Iterator[str]:
    """The names that plain options hold. They are plain only while they mean what they usually do."""
    for index in range(len(tokens)):
        if opens_option(tokens, index) and _is_plain(option := bracketed(tokens, index)):
            yield from (token.text for token in option[2:] if token.kind == "name")


def evaluated_options(tokens: Sequence[Token], configurable: Collection[str]) -> Iterator[str]:
    """The names of the options whose values would be run as code."""
    configurable = {word.rstrip("!?") for word in configurable}
    expected: dict[int, str] = {}  # where an option would begin, and the tactic that it would belong to
    for index, token in enumerate(tokens):
        tactic = expected.pop(index, "")
        if opens_option(tokens, index):
            name, inside = unquoted(tokens[index + 1].text), bracketed(tokens, index)
            takes_tactics = name in ("disch", "discharger") and "linarith" not in tactic
            is_not_run = takes_tactics or (name == "rule_sets" and tactic.startswith("aesop"))
            if (tactic or name.endswith("config")) and not is_not_run and not _is_plain(inside):
                yield name
            expected[index + len(inside) + 2] = tactic
        elif tactic and token.text in ("+", "-"):
            expected[index + 2] = tactic
        elif tactic and token.text in ("!", "?"):
            expected[index + 1] = tactic
        elif _CONFIGURABLE.fullmatch(token.text) or token.text.rstrip("!?") in configurable:
            expected[index + 1] = token.text


def is_native_flag(tokens: Sequence[Token], index: int) -> bool:
    """Whether this is the `native` of `+native` or of `native := ...`."""
    if unquoted(tokens[index].text) != "native":
        return False
    before, after = tokens[index - 1], [token.text for token in tokens[index + 1 : index + 3]]
    is_set = before.text not in ("have", "let") and after[:1] == [":="] and after != [":=", "false"]
    return is_set or (before.text == "+" and before.end == tokens[index].start)


def bracketed(tokens: Sequence[Token], opening: int) -> Sequence[Token]:
    """What stands inside a bracket, up to LONGEST_BRACKET."""
    inside = tokens[opening + 1 : opening + 1 + LONGEST_BRACKET]
    return inside[: next((index for index, _, depth in with_depth(inside) if depth < 0), len(inside))]


def opens_option(tokens: Sequence[Token], index: int) -> bool:
    if index + 2 >= len(tokens) or tokens[index].text != "(":
        return False
    return tokens[index + 1].kind == "name" and tokens[index + 2].text == ":="


def _is_plain(option: Sequence[Token]) -> bool:
    said = ["", "", *(token.text for token in option), ""]
    for token, far_before, before, after in zip(option, said, said[1:], said[3:], strict=False):
        is_case = before == "." and far_before in (":=", "(", "some")
        is_name = token.kind == "name" and (after == ":=" or is_case or _PLAIN_NAME.fullmatch(token.text))
        if not (is_name or token.kind == "number" or token.text in _PLAIN_SYMBOLS):
            return False
    return len(option) < LONGEST_BRACKET
