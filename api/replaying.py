"""Replay and audit. `reading.Log` has these too; by themselves they start faster."""

from refold.projections import funnel, replay
from refold.querying import Queries, method


class Replays(Queries):
    replay = method(replay.replay)
    audit = method(funnel.audit)
