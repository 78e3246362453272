CREATE OR REPLACE VIEW tasks AS
SELECT
    run,
    read.task,
    any_value(read.family) AS family,
    any_value(read.language) AS language,
    arg_max(read.required, seq) AS required,
    arg_max(CASE kind WHEN 'TaskListed' THEN 'listed' WHEN 'TaskAdmitted' THEN 'admitted' ELSE read.why END, seq) AS status,
    any_value(read.detail) AS detail,
    any_value(read.path) AS path,
    any_value(read.text) AS text
FROM (
    SELECT seq, run, kind, from_json(body, '{
        "task": "VARCHAR", "family": "VARCHAR", "language": "VARCHAR", "required": ["VARCHAR"],
        "why": "VARCHAR", "detail": "VARCHAR", "path": "VARCHAR", "text": "VARCHAR"
    }') AS read
    FROM stored_events WHERE kind IN ('TaskListed', 'TaskAdmitted', 'TaskSetAside')
)
GROUP BY run, read.task;

CREATE OR REPLACE VIEW episode_starts AS
SELECT seq, run, episode, unnest(from_json(body, '{
    "task": "VARCHAR", "family": "VARCHAR", "model": "VARCHAR", "seed": "BIGINT", "controller": "VARCHAR",
    "replicate": "INTEGER",
    "origin": {"run": "VARCHAR", "episode": "VARCHAR", "round": "INTEGER", "forced": "INTEGER", "control": "BOOLEAN"}
}'))
FROM stored_events WHERE kind = 'EpisodeStarted';

CREATE OR REPLACE VIEW episodes AS
WITH finished AS (
    SELECT run, episode, unnest(from_json(body, '{"solved": "BOOLEAN", "calls": "INTEGER", "result": "VARCHAR"}'))
    FROM stored_events WHERE kind = 'EpisodeFinished'
), interrupted AS (
    SELECT run, episode, arg_max(body->>'reason', seq) AS reason
    FROM stored_events WHERE kind = 'EpisodeInterrupted' GROUP BY run, episode
)
SELECT
    run, episode, task, family, model, seed, controller, solved, calls,
    CASE WHEN solved IS NOT NULL THEN 'finished' WHEN reason IS NOT NULL THEN 'interrupted' ELSE 'open' END AS status,
    CASE WHEN solved IS NULL THEN reason END AS interruption,
    result, replicate, origin
FROM episode_starts LEFT JOIN finished USING (run, episode) LEFT JOIN interrupted USING (run, episode);

CREATE OR REPLACE VIEW checks AS
SELECT seq, run, episode, read.task, read.candidate, unnest(read."check"), read.seconds, read.edit
FROM (
    SELECT seq, run, episode, from_json(body, '{
        "task": "VARCHAR", "candidate": "VARCHAR", "seconds": "DOUBLE",
        "edit": {"start": "BIGINT", "end": "BIGINT", "text": "VARCHAR"},
        "check": {
            "verdict": "VARCHAR", "stage": "INTEGER", "reasons": ["VARCHAR"], "errors": "INTEGER",
            "placeholders": "INTEGER", "open_goals": "INTEGER", "effort": "BIGINT", "axioms": ["VARCHAR"],
            "diagnostics": "JSON"
        }
    }') AS read
    FROM stored_events WHERE kind = 'CandidateChecked'
);

CREATE OR REPLACE VIEW candidate_files AS
SELECT
    run, task, candidate, replacement.text AS replacement,
    original.text[:edit.start] || replacement.text || original.text[edit."end" + 1:] AS text
FROM checks JOIN tasks USING (run, task)
JOIN stored_texts AS original ON original.id = tasks.text
JOIN stored_texts AS replacement ON replacement.id = edit.text;

CREATE OR REPLACE VIEW candidates AS
SELECT run, episode, family, round, j, committed, v, i, p, e, h, n, r, c, extra
FROM stored_candidates LEFT JOIN (SELECT run, episode, family FROM episode_starts) USING (run, episode);

CREATE OR REPLACE VIEW rounds AS
SELECT seq, run, episode, unnest(from_json(body, '{
    "round": "INTEGER", "winner": "INTEGER", "adopted": "BOOLEAN",
    "pool": [{"j": "INTEGER", "candidate": "VARCHAR", "signature": "VARCHAR", "terms": {
        "success": "DOUBLE", "progress": "DOUBLE", "errors_removed": "DOUBLE", "placeholders_removed": "DOUBLE",
        "novelty": "DOUBLE", "repeats": "DOUBLE", "tokens": "DOUBLE", "effort": "DOUBLE"
    }}],
    "calls": [{
        "j": "INTEGER", "strategy": "VARCHAR", "request": "VARCHAR", "parent": "VARCHAR",
        "input_tokens": "BIGINT", "output_tokens": "BIGINT", "miss": "VARCHAR"
    }]
}'))
FROM stored_events WHERE kind = 'RoundCommitted';

CREATE OR REPLACE VIEW charges AS
SELECT run, episode, round, unnest(charge), member.candidate, member.terms
FROM (
    SELECT *, pool[list_position([member.j FOR member IN pool], charge.j)] AS member
    FROM (SELECT run, episode, round, pool, unnest(calls) AS charge FROM rounds)
);

CREATE OR REPLACE VIEW commitments AS
SELECT
    seq, run, episode, round, winner AS j, adopted, len(pool) AS pool_size,
    pool[list_position([member.j FOR member IN pool], winner)].candidate AS candidate,
    calls[list_position([charge.j FOR charge IN calls], winner)].strategy AS strategy
FROM rounds WHERE winner IS NOT NULL;
