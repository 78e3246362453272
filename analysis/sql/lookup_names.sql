SELECT episode FROM stored_events WHERE run = {run} AND kind IN ('EpisodeStarted', 'ProblemListed') ORDER BY seq
