-- In the log's order, as are the columns that are read later.
SELECT seq::UINTEGER AS seq, j, committed FROM log.stored_candidates WHERE run = {run}
