SELECT run, kind FROM stored_events WHERE episode = {name} AND kind IN ('EpisodeStarted', 'ProblemListed')
