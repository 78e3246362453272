-- Errors that differ only in their request ids and times count as one.
SELECT model, arg_max(error, seq) AS error, count(*) AS attempts
FROM failures WHERE run = $run
GROUP BY model, regexp_replace(error, '[\w-]*\d[\w-]{4,}|\d+\.\d+', '', 'g')
ORDER BY attempts DESC, max(seq) LIMIT 10
