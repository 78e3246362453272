SELECT
    run,
    count(DISTINCT seq) AS events,
    max(seq) AS last_seq,
    (
        coalesce(min(recorded_us) FILTER (is_work), min(recorded_us)),
        coalesce(max(recorded_us) FILTER (is_work), min(recorded_us))
    ) AS times,
    coalesce(max(try_cast(episode[len(run) + 2:] AS BIGINT)) FILTER (starts_with(episode, run || '-')), 0) AS highest_episode
FROM (SELECT *, kind NOT IN ('RunStarted', 'RunResumed', 'RunEnded') AS is_work FROM stored_events)
GROUP BY run
