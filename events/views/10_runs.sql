CREATE OR REPLACE VIEW events AS
SELECT seq, make_timestamp(recorded_us) AS recorded_at, run, episode, kind, body::JSON AS body
FROM stored_events;

CREATE OR REPLACE VIEW texts AS SELECT id, text FROM stored_texts;

CREATE OR REPLACE VIEW runs AS
WITH executions AS (
    SELECT run, arg_max(kind, seq) AS kind, arg_max(body, seq) AS body, max(recorded_us) AS recorded_us,
        arg_max(body->'settings', seq) FILTER (json_type(body, 'settings') = 'OBJECT') AS settings
    FROM stored_events WHERE kind IN ('RunStarted', 'RunResumed', 'RunEnded') GROUP BY run
)
SELECT
    started.run,
    started.body->>'job' AS job,
    started.body->>'name' AS name,
    make_timestamp(started.recorded_us) AS started_at,
    CASE WHEN executions.kind = 'RunEnded' THEN make_timestamp(executions.recorded_us) END AS ended_at,
    coalesce((executions.body->>'complete')::BOOLEAN, false) AS complete,
    started.body->>'version' AS version,
    executions.settings,
    started.body->'toolchains' AS toolchains
FROM stored_events AS started JOIN executions USING (run)
WHERE started.kind = 'RunStarted';

CREATE OR REPLACE VIEW calls AS
SELECT seq, make_timestamp(recorded_us) AS recorded_at, run, episode, unnest(from_json(body, '{
    "request": "VARCHAR", "model": "VARCHAR", "stop": "VARCHAR", "provider_stop": "VARCHAR",
    "input_tokens": "BIGINT", "output_tokens": "BIGINT", "dollars": "DOUBLE", "seconds": "DOUBLE",
    "attempt": "INTEGER", "presumed_tokens": "BIGINT", "presumed_dollars": "DOUBLE",
    "system": "VARCHAR", "prompt": "VARCHAR", "reply": "VARCHAR", "reasoning": "VARCHAR", "max_tokens": "BIGINT"
}')),
    coalesce((body->>'cache_read_tokens')::BIGINT, 0) AS cache_read_tokens,
    coalesce((body->>'cache_write_tokens')::BIGINT, 0) AS cache_write_tokens
FROM stored_events WHERE kind = 'ModelReplied';

CREATE OR REPLACE VIEW failures AS
SELECT seq, make_timestamp(recorded_us) AS recorded_at, run, episode, unnest(from_json(body, '{
    "request": "VARCHAR", "model": "VARCHAR", "attempt": "INTEGER", "error": "VARCHAR",
    "seconds": "DOUBLE", "will_retry": "BOOLEAN", "presumed_tokens": "BIGINT", "presumed_dollars": "DOUBLE",
    "prompt": "VARCHAR"
}'))
FROM stored_events WHERE kind = 'CallFailed';

CREATE OR REPLACE VIEW requests AS
SELECT seq, make_timestamp(recorded_us) AS recorded_at, run, episode, unnest(from_json(body, '{
    "request": "VARCHAR", "model": "VARCHAR", "attempt": "INTEGER",
    "reserved_tokens": "BIGINT", "reserved_dollars": "DOUBLE", "system": "VARCHAR", "prompt": "VARCHAR"
}')), CASE next_kind WHEN 'ModelReplied' THEN 'replied' WHEN 'CallFailed' THEN 'failed' END AS outcome
FROM (
    SELECT *, lead(kind) OVER (PARTITION BY run, body->>'request' ORDER BY seq) AS next_kind
    FROM stored_events WHERE kind IN ('CallSent', 'ModelReplied', 'CallFailed')
)
WHERE kind = 'CallSent';

CREATE OR REPLACE VIEW presumed_costs AS
SELECT seq, run, model, presumed_tokens AS tokens, presumed_dollars AS dollars FROM calls WHERE presumed_tokens > 0
UNION ALL
SELECT seq, run, model, presumed_tokens, presumed_dollars FROM failures WHERE presumed_tokens > 0
UNION ALL
SELECT seq, run, model, reserved_tokens, reserved_dollars FROM requests WHERE outcome IS NULL;
