SELECT
    model,
    count(*) AS calls,
    sum(input_tokens) AS input_tokens,
    sum(output_tokens) AS output_tokens,
    CASE WHEN count(dollars) = count(*) THEN sum(dollars) END AS dollars,
    count(*) FILTER (stop = 'length') AS truncated,
    sum(cache_read_tokens) AS cache_read_tokens,
    sum(cache_write_tokens) AS cache_write_tokens
FROM calls WHERE run = $run
GROUP BY ALL ORDER BY ALL
