-- Lists compare as rules do. A rule's terms end in a tie-break, so the j and v after them only come along.
WITH winners AS (SELECT "#pool", max([{terms}, j, v]) AS best FROM pooled GROUP BY "#pool")
SELECT best[-2]::INTEGER AS j, best[-1] = 1 AS solved FROM winners ORDER BY "#pool"
