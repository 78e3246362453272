-- Format 1. A log is made by running the scripts of this folder in order, and migrated by running those it lacks.
-- Rows are only ever appended. Every table carries the `seq` of the event that brought the row.
CREATE TABLE refold_format (version INTEGER NOT NULL);
INSERT INTO refold_format VALUES (1);

CREATE TABLE stored_events (
    seq BIGINT NOT NULL,
    recorded_us BIGINT NOT NULL,
    run VARCHAR NOT NULL,
    episode VARCHAR,
    kind VARCHAR NOT NULL,
    body VARCHAR NOT NULL USING COMPRESSION zstd
);

CREATE TABLE stored_texts (
    seq BIGINT NOT NULL,
    id VARCHAR NOT NULL,
    text VARCHAR NOT NULL USING COMPRESSION zstd
);

-- The pool of each RoundCommitted as typed columns, written in the same transaction. Values are finite.
-- A field is NULL only throughout an imported run that lacks it, and no rule may then name it.
CREATE TABLE stored_candidates (
    seq BIGINT NOT NULL,
    run VARCHAR NOT NULL,
    episode VARCHAR NOT NULL,
    round INTEGER NOT NULL,
    j INTEGER NOT NULL,
    committed BOOLEAN NOT NULL,
    v DOUBLE NOT NULL,
    i DOUBLE NOT NULL,
    p DOUBLE,
    e DOUBLE,
    h DOUBLE,
    n DOUBLE,
    r DOUBLE,
    c DOUBLE,
    extra MAP(VARCHAR, DOUBLE)
);
