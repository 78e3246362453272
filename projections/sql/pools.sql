SELECT seq, round, place FROM log.stored_candidates JOIN covered USING (episode) WHERE run = {run} AND committed AND finished
