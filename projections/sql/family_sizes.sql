-- The mean length of each family's task files.
SELECT family, avg(size) AS size
FROM (SELECT family, text AS id FROM tasks WHERE run = {run})
JOIN (SELECT id, length(text) AS size FROM texts) USING (id)
GROUP BY family
