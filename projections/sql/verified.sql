SELECT max(v) = 1 AS holds_verified FROM pooled GROUP BY "#pool" ORDER BY "#pool"
