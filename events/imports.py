"""The settings of a run that was imported from another system's file."""

from refold.events.base import Record


class ImportSettings(Record, frozen=True):
    source: str
    controllers: tuple[str, ...]
