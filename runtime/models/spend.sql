-- A call that a crash cut off counts in tokens and dollars alone: a cap of exactly the planned calls lets the run end.
SELECT coalesce(sum(calls), 0) AS calls, coalesce(sum(tokens), 0) AS tokens, coalesce(sum(dollars), 0) AS dollars
FROM (
    SELECT run, 1 AS calls, input_tokens + output_tokens AS tokens, dollars FROM calls
    UNION ALL
    SELECT run, 1, 0, 0 FROM failures WHERE presumed_tokens > 0
    UNION ALL
    SELECT run, 0, tokens, dollars FROM presumed_costs
)
WHERE run = $run
