"""The tactics that the proposer knows, as tables.toml lists them."""

import re
from importlib.resources import files

import msgspec

from refold.events.base import Record

WORD = re.compile(r"[\w.?!'$]+")


class Family(Record, frozen=True):
    moves: dict[str, int]  # how many moves to make of each template
    partial: list[str] = []


class Tables(Record, frozen=True):
    not_tactics: list[str]
    not_everywhere: list[str]
    never_borrowed: list[str]
    never_renamed: list[str]
    mirrors: list[dict[str, str]]
    respellings: list[tuple[str, str]]
    fragments: dict[str, str]
    choices: dict[str, list[str]]
    families: dict[str, Family]

    def tactics(self) -> frozenset[str]:
        """Every tactic that a template or a respelling names."""
        templates = [
            *self.fragments.values(),
            *(each for alternatives in self.choices.values() for each in alternatives),
            *(each for family in self.families.values() for each in (*family.moves, *family.partial)),
            *(replacement.replace("\\n", " ") for _, replacement in self.respellings),
        ]
        said = (
            word
            for each in templates
            for word in WORD.findall(re.sub(r"\(\w+ := [^)]*\)|\+\w+|\\\d", " ", each))
        )
        return frozenset(word for word in said if word[0].isalpha()).difference(self.not_tactics)


TABLES = msgspec.toml.decode(files(__package__).joinpath("tables.toml").read_bytes(), type=Tables)
TACTICS = TABLES.tactics()
