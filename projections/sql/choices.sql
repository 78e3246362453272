SELECT j, v = 1 AS solved FROM ({winners}) ORDER BY "#pool"
