"""The laws that a structure or a class holds as fields. A proof cites them as it does theorems."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from refold.runtime.provers.lean.goals import RELATION
from refold.runtime.verifiers.lean.text.outline import Command
from refold.runtime.verifiers.lean.text.tokens import Token, with_depth, words

_MODIFIERS = ("protected", "private")


@lru_cache(maxsize=1024)
def laws(command: Command) -> Sequence[Command]:
    """Each as the axiom that would state it."""
    if command.kind not in ("structure", "class"):
        return []
    tokens = [each for each in command.tokens[command.keyword :] if each.kind != "doc"]
    outer = [(at, token) for at, token, depth in with_depth(tokens) if not depth]
    opened = next((at for at, token in outer if token.text == "where"), len(tokens))
    lines = [(at, token.indent) for at, token in outer if at > opened and token.indent]
    starts = [at for at, indent in lines if indent == lines[0][1]]
    is_proposition = "Prop" in words(tokens[opened - 1 : opened])
    found = []
    for start, end in pairwise([*starts, len(tokens)]):
        field = tokens[start + (tokens[start].text in _MODIFIERS) : end]
        said = words(field)
        is_law = is_proposition or any(map(RELATION.fullmatch, said))
        if is_law and ":" in said and field[0].kind == "name" and said[1:3] != [":", ":"]:
            stated = field[: said.index(":=")] if ":=" in said else field
            lexed = [Token("name", "axiom", field[0].start, field[0].start, None), *stated]
            found.append(Command(lexed, 0, 0, len(lexed), f"{command.name}.{said[0]}", command.scopes))
    return found
