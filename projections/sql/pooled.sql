-- The candidates of the finished episodes that are covered. No field's name can start with #.
CREATE OR REPLACE TEMP TABLE pooled AS
SELECT seq AS "#pool", number AS "#episode", round, j, committed, {fields}
FROM stored_candidates JOIN covered USING (episode) {terms}
WHERE run = {run} AND finished
