-- The choices, each with the place of the term at which the last rival drops out; -1 when there is none.
WITH winners AS (SELECT "#pool", max([{terms}, j, v]) AS best FROM pooled GROUP BY "#pool")
SELECT any_value(best[-2])::INTEGER AS j, any_value(best[-1]) = 1 AS solved, max(CASE {first_difference} ELSE -1 END) AS place
FROM pooled JOIN winners USING ("#pool") GROUP BY "#pool" ORDER BY "#pool"
