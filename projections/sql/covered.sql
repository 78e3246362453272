-- The episodes of some controllers. `arm` is the controller's place among them, and `place` counts the finished.
CREATE OR REPLACE TEMP TABLE covered AS
WITH own AS NOT MATERIALIZED (FROM stored_events WHERE run = {run})
SELECT *, sum(finished::INTEGER) OVER (ROWS UNBOUNDED PRECEDING)::BIGINT - 1 AS place
FROM (
    SELECT
        seq AS number,
        episode,
        list_position([{controllers}], controller) - 1 AS arm,
        episode IN (SELECT episode FROM own WHERE kind = 'EpisodeFinished') AS finished,
        episode IN (SELECT episode FROM own WHERE kind = 'EpisodeInterrupted') AS interrupted
    FROM stored_episodes WHERE run = {run} AND arm IS NOT NULL
)
