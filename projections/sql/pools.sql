SELECT "#episode" AS number, round, j, v = 1 AS solved FROM pooled WHERE committed ORDER BY "#pool"
