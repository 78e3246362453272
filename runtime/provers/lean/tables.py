"""The tactics that the proposer knows, as tables.toml lists them."""

from importlib.resources import files

import msgspec

from refold.events.base import Record


class Family(Record, frozen=True):
    moves: list[str]
    partial: list[str] = []


class Tables(Record, frozen=True):
    imports: dict[str, list[str]]
    never_borrowed: list[str]
    never_renamed: list[str]
    carried_from: dict[str, str]
    fragments: dict[str, str]
    finishers: list[str]
    families: dict[str, Family]
    respellings: list[tuple[str, str]]
    renamings: list[tuple[str, str]]
    mirrors: list[tuple[str, str]]


TABLES = msgspec.toml.decode(files(__package__).joinpath("tables.toml").read_bytes(), type=Tables)
