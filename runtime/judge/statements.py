"""A formalizer's statement as text: where it may lie in a reply, and the Lean files that are made of it.

This only proposes. Lean says which reading parses, and its guard says whether the text may be run.
"""

import re
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from msgspec.structs import replace

from refold.events.base import Record
from refold.runtime.models.replies.extraction import extract_code
from refold.runtime.verifiers.lean.text.outline import HEADER, PLACEHOLDERS, THEOREMS, Command, outline
from refold.runtime.verifiers.lean.text.tokens import Token, tokenize, with_depth

NAME = "claim"
HEAD = f"theorem {NAME} "
MAX_CHARACTERS = 8000
MOST_READINGS = 8

_FILE = Template(files(__package__).joinpath("claim.lean").read_text("utf-8"))
_OPENS_A_BLOCK = re.compile(r"\b(?:let|have|match|fun|do|by|if)\b")


class Claim(Record, frozen=True):
    statement: str  # what stands between a theorem's name and its proof
    preamble: str = ""  # the definitions and `open` lines before it

    def file(self, tactic: str, *, mathlib: bool) -> str:
        preamble = f"{self.preamble}\n\n" if self.preamble else ""
        body = _FILE.substitute(preamble=preamble, declaration=self.declaration, tactic=tactic)
        return "import Mathlib\n" * mathlib + body

    @property
    def declaration(self) -> str:
        """The theorem up to its proof, which could not unfold a `let rec` in the theorem's own type."""
        if not re.search(r"\blet\s+rec\b", self.statement):
            return HEAD + self.statement
        return f"abbrev Claim : Prop := {self._proposition()}\n\n{HEAD}: Claim"

    @property
    def shown(self) -> str:
        return f"{self.preamble}\n\n{HEAD}{self.statement} := by sorry".lstrip()

    @property
    def definitions(self) -> list[str]:
        return [each.name for each in outline(self.preamble) if each.kind in ("def", "abbrev")]

    @property
    def parts(self) -> tuple[str, str]:
        """Its binders, and the proposition after the colon."""
        text = HEAD + self.statement
        colon = next((token for token in outermost(list(tokenize(text))) if token.text == ":"), None)
        return (text[len(HEAD) : colon.start].strip(), rest_of(text, colon.end)) if colon else ("", "")

    def negated(self) -> "Claim":
        return replace(self, statement=f": ¬ ({self._proposition()})")

    def _proposition(self) -> str:
        binders, proposition = self.parts
        return f"∀ {binders}, {proposition}" if binders else proposition

    def contradicted(self) -> "Claim":
        """That its conclusion fails under the same hypotheses. Unlike the negation, it needs no witness."""
        binders, proposition = self.parts
        return replace(self, statement=f"{binders} : ¬ ({proposition})".lstrip())

    def objection(self) -> str:
        """Why it is not worth Lean's time. Empty if it is."""
        if len(self.preamble) + len(self.statement) > MAX_CHARACTERS:
            return f"It is longer than the limit of {MAX_CHARACTERS} characters."
        has_gap = any(token.text in PLACEHOLDERS for token in tokenize(f"{self.preamble}\n{self.statement}"))
        return "It has a `sorry` outside the theorem's proof." if has_gap else ""


def outermost(tokens: Sequence[Token]) -> list[Token]:
    return [token for _, token, depth in with_depth(tokens) if depth == 0]


def rest_of(text: str, start: int) -> str:
    """What follows `start`, to be put elsewhere. It keeps its column if later lines may align with it."""
    rest = text[start:].strip()
    first, more, _ = rest.partition("\n")
    if not (more and _OPENS_A_BLOCK.search(first)):
        return rest
    begins = text.index(rest, start)
    return "\n" + " " * (begins - text.rfind("\n", 0, begins) - 1) + rest


def readings_of(reply: str) -> list[Claim]:
    """The reply's main theorem, cut at each place where its proof may begin, the likeliest first."""
    code = extract_code(reply, "lean", [NAME]) or ""
    commands = outline(code)
    theorems = [command for command in commands if command.kind in THEOREMS]
    if not theorems:
        return []
    main = max(theorems, key=_prominence)
    tokens = main.tokens[main.keyword + (1 if main.kind == "example" else 2) :]
    if not tokens:
        return []
    prefix = code[main.start : main.tokens[main.modifiers].start]  # such as `open Nat in`
    preamble = "\n\n".join([*_definitions(code, commands[: commands.index(main)]), prefix]).strip()
    return [
        Claim(rest_of(code[: tokens[end - 1].end], tokens[0].start), preamble) for end in _ends(tokens) if end
    ][:MOST_READINGS]


def _prominence(theorem: Command) -> tuple[bool, bool, bool, int]:
    """Models put lemmas before the claim, and checks of their own after it."""
    is_open = theorem.tokens[-1].text == "sorry"
    return theorem.name.rpartition(".")[2] == NAME, is_open, theorem.kind == "theorem", theorem.start


def _ends(tokens: Sequence[Token]) -> list[int]:
    """A `:=` or `|` may as well belong to a `let` or a `match` in the statement. Only Lean's parser knows."""
    outer = [(index, token.text) for index, token, depth in with_depth(tokens) if depth == 0]
    assignments = [index for index, text in outer if text == ":="]
    likely = [at for at in assignments if at + 1 < len(tokens) and tokens[at + 1].text in ("by", "sorry")]
    bars = [index for index, text in outer if text == "|" and tokens[index].indent is not None]
    return list(dict.fromkeys([*likely, *assignments[-1:], len(tokens), *assignments, *bars]))


def _definitions(code: str, commands: Sequence[Command]) -> list[str]:
    """All that the claim may refer to. Imports, other theorems, `#` commands and namespaces are dropped."""
    kept, in_mutual = [], False
    for command in commands:
        is_scope = command.kind in ("namespace", "section") or (command.kind == "end" and not in_mutual)
        in_mutual = command.kind == "mutual" or (in_mutual and command.kind != "end")
        if not (is_scope or command.kind in HEADER | THEOREMS or command.kind.startswith("#")):
            kept.append(code[command.start : command.end])
    return kept
