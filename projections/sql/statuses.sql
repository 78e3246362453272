SELECT
    count(*) FILTER (finished) AS episodes,
    count(*) FILTER (NOT finished AND interrupted) AS interrupted,
    count(*) FILTER (NOT finished AND NOT interrupted) AS open
FROM covered
