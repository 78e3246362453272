-- Format 2. `needs_wal` is true in the file while a writer has it, and the WAL's first entry sets it to false.
-- `views` is the digest of the scripts that made the file's views.
DROP TABLE refold_format;
CREATE TABLE refold_format (version INTEGER NOT NULL, needs_wal BOOLEAN NOT NULL, views VARCHAR NOT NULL);
INSERT INTO refold_format VALUES (2, false, '');

-- Each ModelReplied under its request key, so that finding one does not decompress every event.
CREATE TABLE stored_replies (seq BIGINT NOT NULL, request VARCHAR NOT NULL);
INSERT INTO stored_replies SELECT seq, body->>'request' FROM stored_events WHERE kind = 'ModelReplied';
