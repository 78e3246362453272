"""An answer-blind statement: the problem with a hole, into which each answer is put in turn."""

from msgspec.structs import replace

from refold.events.base import Record
from refold.runtime.judge.answer_terms import Value, near_misses, term
from refold.runtime.judge.probes import Rival, equated_to
from refold.runtime.judge.statements import HEAD, Claim, outermost, rest_of
from refold.runtime.verifiers.lean.text.tokens import tokenize

HOLE = "answer"
NO_HOLE = f"It has no binder `({HOLE} : T)` for the answer, or never uses it."
SEARCHED = 100  # a second whole answer is looked for below this size


class Template(Record, frozen=True):
    """`rest` is the statement without the hole's binder."""

    rest: Claim
    kind: str  # the hole's type

    def filled(self, value: Value) -> Claim | None:
        """None if the value is not of the hole's type."""
        if (written := term(value, self.kind)) is None:
            return None
        text = self.rest.statement
        for start in reversed(_uses(text)):
            text = f"{text[:start]}({written} : {self.kind}){text[start + len(HOLE) :]}"
        return replace(self.rest, statement=text)

    def rivals(self, value: Value) -> list[Rival]:
        """One other value is enough if the statement equates the hole with something else."""
        others = [Rival((claim,)) for claim in map(self.filled, near_misses(value)) if claim]
        if len(_uses(self.rest.statement)) == 1 and equated_to(self.rest, HOLE):
            return others[:1]
        binders, proposition = self.rest.parts
        if binders or self.kind not in ("Nat", "ℕ", "Int", "ℤ"):
            return others
        sizes = f"List.range {SEARCHED}"
        values = sizes if self.kind in ("Nat", "ℕ") else f"({sizes}).flatMap (fun n : Nat => [(n : Int), -n])"
        search = f": ∃ {HOLE} ∈ {values}, {HOLE} ≠ {term(value, self.kind)} ∧ ({proposition})"
        return [*others, Rival((replace(self.rest, statement=search),), "decide +kernel")]


def template_in(claim: Claim) -> Template | None:
    """None if it has no hole."""
    text = HEAD + claim.statement
    outer = outermost(list(tokenize(text, len(HEAD))))
    for opening, closing in zip(outer[::2], outer[1::2], strict=False):
        if opening.text not in "({[⦃":
            break
        name, _, kind = text[opening.end : closing.start].partition(":")
        if name.strip() == HOLE:
            before = text[len(HEAD) : opening.start].strip()
            rest = replace(claim, statement=f"{before} {rest_of(text, closing.end)}".lstrip(" "))
            return Template(rest, " ".join(kind.split())) if _uses(rest.statement) else None
    return None


def _uses(statement: str) -> list[int]:
    named = (token for token in tokenize(statement) if token.kind == "name")
    return [token.start for token in named if token.text.partition(".")[0] == HOLE]
