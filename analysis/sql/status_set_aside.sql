SELECT left(split_part(detail, chr(10), 1), 200) AS detail, count(*) AS tasks
FROM tasks WHERE run = $run AND detail <> ''
GROUP BY ALL ORDER BY tasks DESC, detail LIMIT 3
