-- The episodes of some controllers. `arm` is the controller's place among them, and `rowid` the episode's.
CREATE OR REPLACE TEMP TABLE covered AS
SELECT seq AS number, episode, list_position([{controllers}], controller) - 1 AS arm
FROM stored_episodes WHERE run = {run} AND arm IS NOT NULL
