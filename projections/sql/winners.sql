-- Each pool's winner: the first in the rule's order.
FROM pooled WHERE rowid IN (SELECT first(rowid ORDER BY {terms}) FROM pooled GROUP BY "#pool")
