"""Seconds for TASKS threads to save EACH events of SIZE characters to SQLite, BATCH at a time."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from payloads import payloads

tasks, each, size, batch = map(int, sys.argv[1:])
texts = iter(payloads(tasks * each, size))


class Episode(Aggregate):
    @event("Noted")
    def note(self, text: str) -> None:
        pass


def append(_):
    episode = Episode()
    for number in range(1, each + 1):
        episode.note(next(texts))
        if number % batch == 0:
            application.save(episode)


settings = {
    "PERSISTENCE_MODULE": "eventsourcing.sqlite",
    "SQLITE_DBNAME": "events.db",
    "SQLITE_LOCK_TIMEOUT": "60",
}
application = Application(env=settings)
began = time.perf_counter()
with ThreadPoolExecutor(tasks) as threads:
    list(threads.map(append, range(tasks)))
application.close()
print(time.perf_counter() - began)
