JOIN (SELECT run, episode, j, terms FROM charges WHERE run = {run}) USING (run, episode, j)
