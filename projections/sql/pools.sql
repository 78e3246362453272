-- OFFSET keeps DuckDB from testing each name against a filter before the join, which nearly all would pass.
SELECT seq::UINTEGER AS seq, round, covered.rowid::INTEGER AS place
FROM (FROM log.stored_candidates WHERE run = {run} AND committed OFFSET 0) JOIN covered USING (episode)
