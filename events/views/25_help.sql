CREATE OR REPLACE VIEW retrievals AS
SELECT shown.seq, run, episode, read.task, read.parent, read.names, stored_texts.text
FROM (
    SELECT seq, run, episode, from_json(body, '{
        "task": "VARCHAR", "parent": "VARCHAR", "names": ["VARCHAR"], "text": "VARCHAR"
    }') AS read
    FROM stored_events WHERE kind = 'FactsRetrieved'
) AS shown JOIN stored_texts ON stored_texts.id = read.text;

CREATE OR REPLACE VIEW derivations AS
SELECT DISTINCT run, episode, read.task, read.candidate, read.method, read.sources
FROM (
    SELECT run, episode, from_json(body, '{
        "task": "VARCHAR", "candidate": "VARCHAR", "method": "VARCHAR", "sources": ["VARCHAR"]
    }') AS read
    FROM stored_events WHERE kind = 'CandidateDerived'
);
