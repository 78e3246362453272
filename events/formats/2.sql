-- Format 2. `needs_wal` is true in the file while a writer has it, and the WAL's first entry sets it to false.
-- `views` is the digest of the scripts that made the file's views.
DROP TABLE refold_format;
CREATE TABLE refold_format (version INTEGER NOT NULL, needs_wal BOOLEAN NOT NULL, views VARCHAR NOT NULL);
INSERT INTO refold_format VALUES (2, false, '');

-- These two repeat what is in some bodies, so that it is found without decompressing every event.
CREATE TABLE stored_replies AS
SELECT seq, body->>'request' AS request FROM stored_events WHERE kind = 'ModelReplied';

CREATE TABLE stored_episodes AS
SELECT seq, run, episode, body->>'controller' AS controller FROM stored_events WHERE kind = 'EpisodeStarted';
