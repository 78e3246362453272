SELECT
    count(*) AS planned,
    count(*) FILTER (judged) AS finished,
    (SELECT count(*) FROM coverage WHERE run = $run AND selected IS NOT NULL) AS solved
FROM problems WHERE run = $run
