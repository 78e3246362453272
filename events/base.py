"""What every event and every value inside one is made of."""

from hashlib import blake2b

import msgspec

TextId = str
"""The digest under which the log holds a text."""


def digest(*parts: str) -> str:
    """A stable 128-bit name for some strings."""
    return blake2b("\0".join(parts).encode(errors="replace"), digest_size=16).hexdigest()


class Record(msgspec.Struct, frozen=True, gc=False):
    """An immutable value."""


class Event(Record, frozen=True, tag=True, tag_field="kind"):
    """Something that happened, named in the past tense. Its class name is its `kind` in SQL."""
