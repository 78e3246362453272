-- The choices, each with the place of the term at which its last rival drops out; -1 when it has none.
SELECT any_value(winner.j) AS j, any_value(winner.v) = 1 AS solved, max(CASE {differences} ELSE -1 END) AS place
FROM pooled AS rival JOIN ({winners}) AS winner USING ("#pool")
GROUP BY "#pool" ORDER BY "#pool"
