-- The episodes of some controllers. `arm` is the controller's place among them.
CREATE OR REPLACE TEMP TABLE covered AS
WITH own AS NOT MATERIALIZED (FROM stored_events WHERE run = {run})
SELECT
    seq AS number,
    episode,
    {arm} AS arm,
    episode IN (SELECT episode FROM own WHERE kind = 'EpisodeFinished') AS finished,
    episode IN (SELECT episode FROM own WHERE kind = 'EpisodeInterrupted') AS interrupted
FROM own WHERE kind = 'EpisodeStarted' AND arm IS NOT NULL
