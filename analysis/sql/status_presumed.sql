SELECT count(*) AS attempts, coalesce(sum(tokens), 0) AS tokens, coalesce(sum(dollars), 0) AS dollars
FROM presumed_costs WHERE run = $run
