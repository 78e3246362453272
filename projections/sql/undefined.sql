-- The first candidate for which a field is not a finite number.
SELECT episode, j, coalesce({field}::VARCHAR, 'NULL') AS value
FROM pooled JOIN (SELECT number AS "#episode", episode FROM covered) USING ("#episode")
WHERE NOT coalesce(isfinite({field}), false) ORDER BY "#pool", j LIMIT 1
