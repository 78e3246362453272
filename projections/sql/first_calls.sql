-- What the first call of each episode changed in the task's file.
SELECT charges.episode, text
FROM (FROM charges WHERE run = {run} AND j = 1) AS charges
JOIN (FROM checks WHERE run = {run}) USING (candidate)
JOIN texts ON id = edit.text
