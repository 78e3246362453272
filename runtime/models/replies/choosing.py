"""Which of a reply's blocks are its answer. Models quote the file and draft before they conclude."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from refold.runtime.models.replies.fences import Block

MOST_QUOTATIONS = 100  # each block that is looked for costs a pass over the file

_MODIFIER = "private|protected|public|noncomputable|nonrec|ghost|static|twostate|least|greatest"
_KEYWORD = "theorem|lemma|example|def|instance|method|function|predicate|constructor"
DECLARATION = re.compile(
    rf"^[ \t]*+(?:@\[[^\]\n]*+\] *+)?(?:(?:{_MODIFIER}) )*+({_KEYWORD})\b"
    r"(?: method\b)?(?: ++\{:[^}\n]*+\})*+ *+([^\s(:{\[<]*+)",
    re.MULTILINE,
)
_PLACEHOLDER = re.compile(r"\b(?:sorry|admit)\b|(?<!\S)(?:\.\.\.|…)(?!\S)")
_STUB = re.compile(r":= (?:by )?(?:sorry|\.\.\.|…)$")
_PROOF = re.compile(r":=| => |\}$")
_NAME = re.compile(r"(?<![\w.'])[\w']+")
_UNINDENTED = re.compile(r"\n(?=\S)")
_ALIASES = {"dafny": ("dafny", "dfy")}
_COMMENTS = {"lean": re.compile("--.*"), "dafny": re.compile("//.*")}


class _Offer(NamedTuple):
    block: Block
    code: str  # without comments or layout
    declared: list[tuple[str, str]]  # kinds and names

    @property
    def names(self) -> set[str]:
        return {name for _, name in self.declared}

    @property
    def is_finished(self) -> bool:
        return not _PLACEHOLDER.search(self.code)


def choose(blocks: Sequence[Block], language: str, required: Sequence[str], broken: str) -> str:
    """The best block for each required declaration, after the lemmas they use; or else the best block."""
    if len(blocks) == 1:
        return blocks[0].code
    offers = [_Offer(block, _bare(block.code, language), DECLARATION.findall(block.code)) for block in blocks]
    ranked = sorted(offers, key=lambda offer: _merit(offer, language), reverse=True)
    if broken:
        ranked = _without_quotations(ranked, broken, language) or ranked
    wanted, found = _last_parts(required), set[str]()
    chosen = []
    for offer in ranked:
        declared = _last_parts(offer.names) & wanted
        if declared and not declared & found:
            chosen.append(offer)
            found |= declared
    lemmas = _lemmas_used(chosen, ranked, broken)
    return "\n\n".join(offer.block.code for offer in (*sorted(lemmas), *sorted(chosen or ranked[:1])))


def _merit(offer: _Offer, language: str) -> tuple[int, ...]:
    """Of blocks that are otherwise equal the last is the answer."""
    block = offer.block
    labelled = block.label.startswith(_ALIASES.get(language, (language.lower(),)))
    whole = bool(offer.declared) or offer.code.startswith(("by", ":=", "{"))
    return bool(block.code), labelled or not block.label, whole, offer.is_finished, labelled, block.line


def _without_quotations(ranked: list[_Offer], broken: str, language: str) -> list[_Offer]:
    """Declarations as the broken file already has them, or with no proof, mend nothing."""
    file = _bare(broken, language)
    endings = tuple(filter(None, (_bare(piece, language) for piece in _UNINDENTED.split(broken))))

    def quotes(offer: _Offer) -> bool:
        if len(offer.declared) == 1 and _STUB.search(offer.code):
            return True
        # A proof that stops short of the file's own may be the repair.
        is_all_there = offer.code.endswith(endings) or not _PROOF.search(offer.code)
        return bool(offer.declared) and is_all_there and offer.code in file

    return [offer for rank, offer in enumerate(ranked) if rank >= MOST_QUOTATIONS or not quotes(offer)]


def _lemmas_used(chosen: list[_Offer], ranked: list[_Offer], broken: str) -> list[_Offer]:
    """Other blocks that prove new lemmas which the chosen ones name, directly or through one another."""
    known = {name for _, name in DECLARATION.findall(broken)}.union(*(offer.names for offer in chosen))
    provers: dict[str, _Offer] = {}
    for offer in ranked:
        all_new = all(kind in ("theorem", "lemma") and name not in known for kind, name in offer.declared)
        if all_new and offer.is_finished and _PROOF.search(offer.code):
            provers |= dict.fromkeys(offer.names, offer)
            known |= offer.names
    used: dict[int, _Offer] = {}
    pending = list(chosen)
    while pending:
        for name in _NAME.findall(pending.pop().code):
            if (lemma := provers.get(name)) and lemma.block.line not in used:
                used[lemma.block.line] = lemma
                pending.append(lemma)
    return list(used.values())


def _bare(code: str, language: str) -> str:
    comment = _COMMENTS.get(language)
    return " ".join((comment.sub("", code) if comment else code).split())


def _last_parts(names: Iterable[str]) -> set[str]:
    return {name.rpartition(".")[2] for name in names}
