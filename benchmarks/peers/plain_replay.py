"""What `refold replay --rule promoted` would change, as a msgspec fold that keeps each pool's best row."""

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


def best_rows(lines):
    """The rows of a pool are adjacent."""
    best = best_key = None
    for x in map(msgspec.json.Decoder(Row).decode, lines):
        key = x.v, x.i, x.c, x.p, -x.e, -x.h, x.n, -x.r, -x.j
        if best is None:
            best, best_key = x, key
        elif x.round != best.round or x.episode != best.episode:
            yield best
            best, best_key = x, key
        elif key > best_key:
            best, best_key = x, key
    yield best


def main():
    with Path(sys.argv[1]).open("rb") as lines:
        changed = [best.episode for best in best_rows(lines) if not best.committed]
    print(json.dumps({"changed_selections": len(changed), "changed_paths": len(set(changed))}))


main()
