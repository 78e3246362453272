-- Each pool's winner. Lists compare as rules do: left to right, and the greatest wins.
FROM pooled WHERE rowid IN (SELECT arg_max(rowid, [{terms}]) FROM pooled GROUP BY "#pool")
