SELECT
    (SELECT count(*) FROM stored_episodes WHERE run = {run})
    - (SELECT count(*) FROM stored_events WHERE run = {run} AND kind = 'EpisodeFinished') AS episodes
