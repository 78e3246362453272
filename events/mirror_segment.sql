-- All three tables in one file, so that one rename publishes them together.
COPY (
    SELECT 0::TINYINT AS part, * FROM log.stored_events WHERE seq > {after} AND seq <= {last}
    UNION ALL BY NAME
    SELECT 1::TINYINT AS part, * FROM log.stored_texts WHERE seq > {after} AND seq <= {last}
    UNION ALL BY NAME
    SELECT 2::TINYINT AS part, * FROM log.stored_candidates WHERE seq > {after} AND seq <= {last}
) TO {path} (FORMAT parquet, ROW_GROUP_SIZE 2048, DICTIONARY_SIZE_LIMIT 0);
