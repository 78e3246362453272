-- A user's columns, over each candidate and all that the log knows of it. Where names clash, a field wins.
WITH known AS (
    SELECT
        started.seq AS "#episode", run, episode, family, task, model, seed, controller,
        strategy, input_tokens, output_tokens, verdict, stage, open_goals, effort, seconds, replacement,
        round, j
    FROM (FROM episode_starts WHERE run = {run}) AS started
    JOIN (SELECT run, episode, round, j FROM stored_candidates WHERE run = {run}) USING (run, episode)
    LEFT JOIN (FROM charges WHERE run = {run}) USING (run, episode, round, j)
    LEFT JOIN (SELECT DISTINCT ON (candidate) * EXCLUDE (episode) FROM checks WHERE run = {run}) USING (run, task, candidate)
    LEFT JOIN (SELECT id, text AS replacement FROM texts) ON id = edit.text
)
SELECT {kept}, {columns}
FROM (FROM pooled JOIN known USING ("#episode", round, j)) AS candidate
