SELECT
    model,
    controller,
    count(*) FILTER (status = 'finished') AS finished,
    count(*) FILTER (solved) AS solved,
    count(*) FILTER (status = 'interrupted') AS interrupted,
    count(*) FILTER (status = 'open') AS open,
    CASE WHEN count(calls) = count(solved) THEN coalesce(sum(calls), 0) END AS charged
FROM episodes WHERE run = $run
GROUP BY ALL ORDER BY ALL
