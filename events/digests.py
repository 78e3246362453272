"""A set of digests that takes 16 bytes for each, and loads from the log without an object for each."""

from collections import defaultdict

from refold.events.database import Connection


class TextIds:
    def __init__(self, connection: Connection) -> None:
        query = "SELECT left(id, 3), string_agg(id, '') FROM stored_texts GROUP BY ALL"
        buckets = {start: bytearray.fromhex(ids) for start, ids in connection.execute(query).fetchall()}
        self._buckets = defaultdict(bytearray, buckets)

    def add(self, name: str) -> bool:
        """Add a digest, and say whether it is new."""
        bucket, packed = self._buckets[name[:3]], bytes.fromhex(name)
        if packed in bucket:  # a match across two neighbours is as unlikely as a collision
            return False
        bucket += packed
        return True
