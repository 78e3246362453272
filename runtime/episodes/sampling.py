"""The baseline for repair: independent draws from one prompt, with no feedback."""

from refold.events.repair import Candidate
from refold.projections.episode import EpisodeState
from refold.runtime.episodes.loop import Episode
from refold.runtime.models.base import Brief


class SamplingEpisode(Episode):
    """Each draw is a round of its own, so equal replies each count, and nothing is ever chosen between."""

    def _brief_siblings(self, state: EpisodeState) -> list[Brief]:
        settings = self._settings
        # The first few go alone: they fill the provider's cache for the rest.
        all_at_once = settings.stop == "budget" and state.calls
        last = settings.calls if all_at_once else min(state.calls + settings.width, settings.calls)
        return [self._brief(j, "restart", None, ()) for j in range(state.calls + 1, last + 1)]

    async def _round(self, state: EpisodeState) -> EpisodeState:
        briefs = self._brief_siblings(state)
        for brief, draw in zip(briefs, await self._propose(state, briefs), strict=True):
            state = self._record(state, self._commit(state, [brief], [draw]))
        return state

    def _adopts(self, state: EpisodeState, winner: Candidate) -> bool:
        return False
