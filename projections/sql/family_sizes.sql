-- The mean length of each family's task files.
-- The texts are found by `rowid`, so that no other is decompressed.
WITH named AS MATERIALIZED (SELECT family, text AS id FROM tasks WHERE run = {run}),
sizes AS MATERIALIZED (
    SELECT id, length(text) AS size FROM log.stored_texts
    WHERE rowid IN (SELECT rowid FROM log.stored_texts WHERE id IN (SELECT id FROM named))
)
SELECT family, avg(size) AS size FROM named JOIN sizes USING (id) GROUP BY family
