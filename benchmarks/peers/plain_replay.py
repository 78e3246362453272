"""What `refold replay --rule promoted` would change, as a msgspec fold that keeps each pool's best row."""

import gc
import json
import sys
from pathlib import Path

import msgspec


class Row(msgspec.Struct, gc=False):
    episode: str
    round: int
    j: int
    committed: bool
    v: int
    i: int
    c: float
    p: int
    e: int
    h: int
    n: int
    r: int


def key_of(x):
    return x.v, x.i, x.c, x.p, -x.e, -x.h, x.n, -x.r, -x.j


def in_any_order(rows):
    best = {}
    for x in rows:
        pool, key = (x.episode, x.round), key_of(x)
        if pool not in best or key > best[pool][0]:
            best[pool] = key, x
    return (x for _, x in best.values())


def pool_by_pool(rows):
    """For a file in which the rows of a pool are next to each other."""
    best = next(rows)
    best_key = key_of(best)
    for x in rows:
        key = key_of(x)
        if x.round != best.round or x.episode != best.episode:
            yield best
            best, best_key = x, key
        elif key > best_key:
            best, best_key = x, key
    yield best


def main():
    gc.disable()
    fold = {"any": in_any_order, "grouped": pool_by_pool}[sys.argv[2]]
    with Path(sys.argv[1]).open("rb") as lines:
        rows = map(msgspec.json.Decoder(Row).decode, lines)
        changed = [best.episode for best in fold(rows) if not best.committed]
    print(json.dumps({"changed_selections": len(changed), "changed_paths": len(set(changed))}))


main()
