"""Random pools for the analysis benchmarks: two controllers, with three rounds of two siblings each."""

import json
import random
from pathlib import Path

from refold.events.repair import Candidate
from refold.projections.rules import parse_rule

ARMS = ("branchcredit", "promoted")
TASKS_IN_A_FAMILY = 5


def write_pools(path: Path, candidates: int) -> None:
    """As JSON Lines, in the columns that `refold import` reads."""
    rng, rules = random.Random(0), list(map(parse_rule, ARMS))
    with path.open("w") as out:
        for number in range(candidates // 2):
            episode, turn = divmod(number, 3)
            task, arm = divmod(episode, len(ARMS))
            labels = {"family": f"f{task // TASKS_IN_A_FAMILY}", "task": f"t{task}", "controller": ARMS[arm]}
            pool = [Candidate(2 * turn + j, _fields(rng)) for j in (1, 2)]
            winner = rules[arm].choose(pool)
            for member in pool:
                place = {"episode": f"e{episode}", "round": turn + 1, "j": member.j}
                print(json.dumps(labels | place | {"committed": member is winner} | member.fields), file=out)


def _fields(rng: random.Random) -> dict[str, float]:
    v = int(rng.random() < 0.1)
    counts = {"p": rng.randint(-1, 1), "e": rng.randint(1, 3), "h": rng.randint(0, 1), "r": rng.randint(0, 2)}
    i = int(v or rng.random() < 0.9)
    return {"v": v, "i": i, **counts, "n": int(counts["r"] == 0), "c": round(rng.gauss(v, 0.3), 6)}
