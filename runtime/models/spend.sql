SELECT
    count(*) FILTER (kind = 'ModelReplied' OR cost.presumed_tokens > 0) AS calls,
    coalesce(sum(
        coalesce(cost.input_tokens + cost.output_tokens, 0) + coalesce(cost.presumed_tokens, 0)
    ), 0) AS tokens,
    coalesce(sum(coalesce(cost.dollars, 0) + coalesce(cost.presumed_dollars, 0)), 0) AS dollars
FROM (
    SELECT kind, from_json(body, '{
        "input_tokens": "BIGINT", "output_tokens": "BIGINT", "dollars": "DOUBLE",
        "presumed_tokens": "BIGINT", "presumed_dollars": "DOUBLE"
    }') AS cost
    FROM stored_events WHERE run = $run AND kind IN ('ModelReplied', 'CallFailed')
)
