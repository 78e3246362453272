-- Keeps only the finished episodes in `covered`, and counts the others.
CREATE OR REPLACE TEMP TABLE statuses AS
WITH own AS NOT MATERIALIZED (FROM stored_events WHERE run = {run})
SELECT
    *,
    episode IN (SELECT episode FROM own WHERE kind = 'EpisodeFinished') AS finished,
    episode IN (SELECT episode FROM own WHERE kind = 'EpisodeInterrupted') AS interrupted
FROM covered;

CREATE OR REPLACE TEMP TABLE covered AS SELECT number, episode, arm FROM statuses WHERE finished;

SELECT count(*) FILTER (interrupted), count(*) FILTER (NOT interrupted) FROM statuses WHERE NOT finished
