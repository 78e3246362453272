CREATE OR REPLACE VIEW proofs AS
SELECT
    seq, make_timestamp(recorded_us) AS recorded_at, run,
    proof.row AS position, proof.id, proof.language, proof.check.verdict, proof.check.reasons, proof.check.axioms,
    body->'$.check.diagnostics' AS diagnostics, proof.required, proof.unusable, proof.seconds, proof.task, proof.code
FROM (
    SELECT *, from_json(body, '{
        "row": "BIGINT", "id": "VARCHAR", "language": "VARCHAR", "required": ["VARCHAR"], "unusable": "BOOLEAN",
        "seconds": "DOUBLE", "task": "VARCHAR", "code": "VARCHAR",
        "check": {"verdict": "VARCHAR", "reasons": ["VARCHAR"], "axioms": ["VARCHAR"]}
    }') AS proof
    FROM stored_events WHERE kind = 'ProofChecked'
);
