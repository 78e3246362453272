CREATE OR REPLACE VIEW problems AS
SELECT
    run, episode AS problem, body->>'text' AS text, body->>'gold' AS gold, body->>'subject' AS subject,
    judged.run IS NOT NULL AS judged
FROM stored_events
LEFT JOIN (SELECT run, episode FROM stored_events WHERE kind = 'ProblemJudged') AS judged USING (run, episode)
WHERE kind = 'ProblemListed';

CREATE OR REPLACE VIEW samples AS
SELECT
    run, problem, sample, answer, answer_class,
    classes[answer_class + 1].answer AS label, classes[answer_class + 1].correct AS correct
FROM (
    SELECT
        run, problem, classes,
        unnest(generate_series(1, len(members))) AS sample, unnest(answers) AS answer, unnest(members) AS answer_class
    FROM (
        SELECT run, episode AS problem, unnest(from_json(body, '{
            "classes": [{"answer": "VARCHAR", "correct": "BOOLEAN"}], "members": ["INTEGER"], "answers": ["VARCHAR"]
        }'))
        FROM stored_events WHERE kind = 'SamplesClassed'
    )
);

CREATE OR REPLACE VIEW statements AS
SELECT seq, run, episode AS problem, unnest(from_json(body, '{
    "answer_class": "INTEGER", "draft": "INTEGER", "repaired": "BOOLEAN",
    "statement": "VARCHAR", "status": "VARCHAR", "detail": "VARCHAR", "preamble": "VARCHAR", "template": "VARCHAR"
}'))
FROM stored_events WHERE kind = 'StatementChecked';

CREATE OR REPLACE VIEW proof_attempts AS
SELECT seq, run, episode AS problem, unnest(from_json(body, '{
    "answer_class": "INTEGER", "draft": "INTEGER", "proof": "VARCHAR", "verdict": "VARCHAR", "seconds": "DOUBLE",
    "elapsed": "DOUBLE", "refuted": "BOOLEAN", "axioms": ["VARCHAR"], "repair_episode": "VARCHAR",
    "negated": "BOOLEAN"
}'))
FROM stored_events WHERE kind = 'ProofTried';

CREATE OR REPLACE VIEW probes AS
SELECT seq, run, episode AS problem, unnest(from_json(body, '{
    "answer_class": "INTEGER", "draft": "INTEGER", "probe": "VARCHAR", "statement": "VARCHAR", "holds": "BOOLEAN"
}'))
FROM stored_events WHERE kind = 'ProofProbed';

CREATE OR REPLACE VIEW decisions AS
SELECT run, episode AS problem, unnest(from_json(arg_max(body, seq), '{
    "outcome": "VARCHAR", "answer": "VARCHAR", "reason": "VARCHAR", "correct": "BOOLEAN"
}'))
FROM stored_events WHERE kind = 'ProblemDecided' GROUP BY run, episode;

-- The same fold as projections/judging.py.
CREATE OR REPLACE MACRO answer_classes_with(
    max_samples := NULL, max_classes := NULL, max_seconds := NULL, keep_flagged := false
) AS TABLE
WITH votes AS (
    SELECT
        run, problem, answer_class, label, correct, count(*) AS votes,
        count(*) / sum(count(*)) OVER (PARTITION BY run, problem) AS weight,
        row_number() OVER (PARTITION BY run, problem ORDER BY label IS NULL, count(*) DESC, label) AS rank
    FROM samples SEMI JOIN (FROM problems WHERE judged) USING (run, problem)
    WHERE coalesce(sample <= max_samples, true)
    GROUP BY run, problem, answer_class, label, correct
), attempts AS (
    SELECT
        run, problem, answer_class, draft,
        bool_or(verdict = 'solved' AND coalesce(elapsed <= max_seconds, true)) AS solved,
        bool_or(refuted AND coalesce(elapsed <= max_seconds, true)) AS refuted,
        bool_or(verdict = 'timeout' OR coalesce(elapsed > max_seconds, false)) FILTER (negated IS NOT TRUE) AS late
    FROM proof_attempts GROUP BY ALL
), flags AS (
    SELECT DISTINCT run, problem, answer_class, draft, true AS flagged FROM probes WHERE holds AND probe <> 'trivial'
), best AS (
    SELECT run, problem, answer_class, bool_or(flagged) AS flagged, max(CASE
        WHEN status = 'unformalized' THEN 1
        WHEN status = 'illtyped' THEN 2
        WHEN solved AND (keep_flagged OR flagged IS NULL) THEN 6
        WHEN refuted AND NOT solved THEN 5
        WHEN late AND NOT solved THEN 3
        ELSE 4
    END) AS level
    FROM statements
    LEFT JOIN attempts USING (run, problem, answer_class, draft)
    LEFT JOIN flags USING (run, problem, answer_class, draft)
    GROUP BY run, problem, answer_class
)
SELECT
    votes.run, votes.problem, votes.answer_class, rank, label AS answer, votes.votes, weight,
    ['unformalized', 'illtyped', 'timeout', 'typechecked', 'refuted', 'proved'][coalesce(level, 1)] AS status,
    correct, coalesce(flagged, false) AS flagged
FROM votes LEFT JOIN best
    ON (votes.run, votes.problem, votes.answer_class) = (best.run, best.problem, best.answer_class)
    AND coalesce(rank <= max_classes, true);

-- The same diagnostics as projections/coverage.py.
CREATE OR REPLACE MACRO coverage_with(
    max_samples := NULL, max_classes := NULL, max_seconds := NULL, keep_flagged := false
) AS TABLE
WITH folded AS (
    SELECT
        run, problem,
        sum(weight) FILTER (status IN ('timeout', 'typechecked', 'refuted', 'proved')) AS typed_weight,
        sum(weight) FILTER (status = 'proved') AS proved_weight,
        coalesce(max(weight) FILTER (status <> 'proved'), 0) AS rival,
        count(*) FILTER (status = 'proved') AS proved,
        arg_min({'answer': answer, 'weight': weight, 'correct': correct}, rank) FILTER (status = 'proved') AS winner,
        arg_min({'answer': answer, 'weight': weight, 'correct': correct}, rank) FILTER (answer IS NOT NULL) AS top,
        bool_or(flagged) AS flagged
    FROM answer_classes_with(
        max_samples := max_samples, max_classes := max_classes, max_seconds := max_seconds, keep_flagged := keep_flagged
    )
    GROUP BY run, problem
)
SELECT
    run, problem, subject, gold,
    round(coalesce(typed_weight, 0), 12) AS c_typ,
    round(coalesce(proved_weight, 0), 12) AS c_prf,
    CASE WHEN proved > 0 THEN rival END AS r_unres,
    round(winner.weight - rival, 12) AS margin,
    coalesce(proved > 1, false) AS conflict,
    CASE WHEN proved = 1 THEN winner.answer END AS selected,
    CASE WHEN proved = 1 THEN winner.correct END AS correct,
    top.answer AS top_answer, top.weight AS top_weight, top.correct AS top_correct,
    coalesce(flagged, false) AS flagged
FROM problems LEFT JOIN folded USING (run, problem)
WHERE judged;

CREATE OR REPLACE VIEW answer_classes AS FROM answer_classes_with();

CREATE OR REPLACE VIEW coverage AS FROM coverage_with();
