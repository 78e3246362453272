-- Two arms' curves, over the tasks that both have finished. Each task of an arm must have reached k.
WITH points AS MATERIALIZED (
    SELECT (run = $run_a AND controller = $a) AS is_a, * FROM task_pass_at_k
    WHERE run IN ($run_a, $run_b) AND (run = $run_a AND controller = $a OR run = $run_b AND controller = $b)
)
SELECT
    model, is_a, k AS calls, avg(tokens) AS tokens,
    CASE WHEN count(dollars) = count(*) THEN avg(dollars) END AS dollars,
    list(rate ORDER BY task) AS rates, CASE k WHEN 1 THEN list(family ORDER BY task) END AS families
FROM points SEMI JOIN (
    SELECT model, task FROM points WHERE k = 1 GROUP BY ALL HAVING count(*) = 2
) USING (model, task)
GROUP BY model, is_a, k
QUALIFY len(rates) = max(len(rates)) OVER (PARTITION BY model)
ORDER BY model, is_a, k
