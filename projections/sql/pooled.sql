-- The candidates of the finished episodes that are covered. No field's name can start with #.
CREATE OR REPLACE TEMP TABLE pooled AS
SELECT stored_candidates.rowid AS "#row", seq AS "#pool", number AS "#episode", round, j, committed, {fields}
FROM log.stored_candidates JOIN covered USING (episode) {terms}
WHERE run = {run}
