SELECT
    any_value("#episode") AS number,
    any_value(round) AS round,
    count(*) AS size,
    max(v) = 1 AS holds_verified,
    max(CASE WHEN committed THEN j END) AS j,
    bool_or(committed AND v = 1) AS solved
FROM pooled GROUP BY "#pool" ORDER BY "#pool"
