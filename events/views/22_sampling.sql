-- Each task's chance of a solve within k calls, and the mean spend of an episode that stops at its first solve.
CREATE OR REPLACE VIEW task_pass_at_k AS
WITH arms AS (
    SELECT run, arm.name AS controller, budget, coalesce(arm.sampling, false) AND spends_all AS exchangeable
    FROM (
        SELECT
            run, (settings->>'calls')::INTEGER AS budget, (settings->>'stop') = 'budget' AS spends_all,
            unnest(from_json(settings->'controllers', '[{"name": "VARCHAR", "sampling": "BOOLEAN"}]')) AS arm
        FROM runs WHERE job = 'repair'
    )
), steps AS MATERIALIZED (
    SELECT
        run, model, controller, task, family, episode, exchangeable, j, coalesce(v, 0) AS v,
        coalesce(input_tokens + output_tokens, 0) AS tokens,
        CASE WHEN priced IS NOT false THEN coalesce(dollars, 0) END AS dollars
    FROM (
        SELECT run, episode, model, controller, task, family, exchangeable, unnest(range(1, budget + 1)) AS j
        FROM episodes JOIN arms USING (run, controller) WHERE status = 'finished'
    )
    LEFT JOIN (SELECT run, episode, unnest(calls, recursive := true) FROM rounds) USING (run, episode, j)
    LEFT JOIN (SELECT run, episode, j, v FROM stored_candidates) USING (run, episode, j)
    LEFT JOIN (
        SELECT run, request, max(dollars) AS dollars, count(dollars) > 0 AS priced FROM calls GROUP BY ALL
    ) USING (run, request)
), in_order AS (
    SELECT
        *, max(v) OVER so_far AS solved,
        sum(tokens * needed) OVER so_far AS tokens_so_far,
        CASE WHEN bool_and(dollars IS NOT NULL) OVER so_far THEN sum(dollars * needed) OVER so_far END AS dollars_so_far
    FROM (
        SELECT *, (sum(v) OVER (PARTITION BY run, episode ORDER BY j) = v)::INTEGER AS needed
        FROM steps WHERE NOT exchangeable
    )
    WINDOW so_far AS (PARTITION BY run, episode ORDER BY j)
), drawn AS (
    -- Of n draws c verified, so k of them all fail with chance C(n - c, k) / C(n, k). Seeds are pooled.
    SELECT *, product(greatest(n - c - k + 1, 0) / (n - k + 1)) OVER (PARTITION BY run, model, controller, task ORDER BY k) AS fails
    FROM (
        SELECT *, unnest(range(1, n + 1)) AS k
        FROM (
            SELECT
                run, model, controller, task, family, count(*) AS n, sum(v) AS c, avg(tokens) AS tokens,
                CASE WHEN count(dollars) = count(*) THEN avg(dollars) END AS dollars
            FROM steps WHERE exchangeable GROUP BY run, model, controller, task, family
        )
    )
)
SELECT
    run, model, controller, task, family, j AS k, avg(solved) AS rate, avg(tokens_so_far) AS tokens,
    CASE WHEN count(dollars_so_far) = count(*) THEN avg(dollars_so_far) END AS dollars
FROM in_order GROUP BY run, model, controller, task, family, j
UNION ALL
SELECT run, model, controller, task, family, k, 1 - fails, tokens * draws, dollars * draws
FROM (SELECT *, 1 + sum(fails) OVER (PARTITION BY run, model, controller, task ORDER BY k) - fails AS draws FROM drawn);

-- The interval is Wilson's, at the sample size that the spread between families is worth.
CREATE OR REPLACE VIEW pass_at_k AS
WITH families AS (
    SELECT
        run, model, controller, k, count(*) AS size, sum(rate) AS total, sum(tokens) AS tokens,
        CASE WHEN count(dollars) = count(*) THEN sum(dollars) END AS dollars
    FROM task_pass_at_k GROUP BY run, model, controller, k, family
), pooled AS (
    SELECT
        run, model, controller, k, sum(size)::BIGINT AS tasks, count(*) AS families, sum(total) / sum(size) AS rate,
        sum(tokens) / sum(size) AS tokens,
        CASE WHEN count(dollars) = count(*) THEN sum(dollars) / sum(size) END AS dollars,
        sum(total * total) - 2 * rate * sum(total * size) + rate * rate * sum(size * size) AS scatter
    FROM families GROUP BY run, model, controller, k
    QUALIFY tasks = max(tasks) OVER (PARTITION BY run, model, controller)
), sized AS (
    SELECT
        *, 1.959964 AS z, nullif(families - 1, 0) AS freedom,
        -- Student's 97.5% point, as a series
        1.959964 + 2.3723 / freedom + 2.8225 / freedom ** 2 + 2.5558 / freedom ** 3 AS t,
        CASE WHEN scatter > 1e-9 THEN least(tasks, rate * (1 - rate) * tasks ** 2 * freedom / (families * scatter)) ELSE families END
            * (z / t) ** 2 AS n
    FROM pooled
), wilson AS (
    SELECT
        *, (rate * n + z * z / 2) / (n + z * z) AS centre,
        z * sqrt(greatest(n * rate * (1 - rate), 0) + z * z / 4) / (n + z * z) AS half
    FROM sized
)
SELECT
    run, model, controller, k, rate,
    CASE WHEN n > 0 THEN least(greatest(centre - half, 0), rate) END AS low,
    CASE WHEN n > 0 THEN greatest(least(centre + half, 1), rate) END AS high,
    tasks, families, tokens, dollars
FROM wilson ORDER BY run, model, controller, k;
