CREATE VIEW segments AS FROM {segments};
CREATE VIEW stored_events AS SELECT seq, recorded_us, run, episode, kind, body FROM segments WHERE part = 0;
CREATE VIEW stored_texts AS SELECT seq, id, text FROM segments WHERE part = 1;
CREATE VIEW stored_candidates AS
SELECT seq, run, episode, round, j, committed, v, i, p, e, h, n, r, c, extra FROM segments WHERE part = 2;
