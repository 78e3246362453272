"""The counts of `refold replay --rule promoted`, as a plain fold over pools in JSON Lines."""

import json
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

FIELDS = "vicpehnrj"


def key(x):
    return x["v"], x["i"], x["c"], x["p"], -x["e"], -x["h"], x["n"], -x["r"], -x["j"]


changed, decided_by = 0, Counter()
paths, solved_recorded, solved_replayed = set(), set(), set()
with Path(sys.argv[1]).open() as lines:
    for (episode, _), rows in groupby(map(json.loads, lines), lambda x: (x["episode"], x["round"])):
        pool = sorted(rows, key=key, reverse=True)
        recorded = next(x for x in pool if x["committed"])
        if pool[0] is not recorded:
            changed += 1
            paths.add(episode)
        if recorded["v"]:
            solved_recorded.add(episode)
        if pool[0]["v"]:
            solved_replayed.add(episode)
        if len(pool) > 1:
            decided_by[next(field for field in FIELDS if pool[0][field] != pool[1][field])] += 1
counts = {
    "changed_selections": changed,
    "changed_paths": len(paths),
    "changed_outcomes": len(solved_recorded ^ solved_replayed),
    "decided_by": {field: decided_by[field] for field in FIELDS},
}
print(json.dumps(counts))
