"""How many mined theorems `tactics` proves in six calls.

python benchmarks/solve_rate.py                    # toolchain files that it was never tuned on
python benchmarks/solve_rate.py --tuning           # those that it was
python benchmarks/solve_rate.py --limit 100 FILE...
"""

import argparse
import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from measuring import REFOLD, cpu_seconds

from refold.analysis.statistics import wilson
from refold.runtime.verifiers.lean.toolchain import find_toolchain

TUNING = """
Init/Data/Prod Init/Data/Char/Lemmas Init/Data/Nat/Div/Lemmas Init/Data/List/Count Init/Data/Int/Lemmas
Init/Data/Array/Find Init/Data/List/Zip Init/Data/Nat/Gcd Init/Data/Option/Monadic Init/Data/Vector/Count
Init/Data/Array/Erase Init/Data/Bool Init/Data/List/TakeDrop Init/Data/Sum/Lemmas Init/Data/List/Perm
Init/Data/Int/Pow Init/Data/String/Lemmas/IsEmpty Init/PropLemmas Std/Sat/CNF/Basic Init/Data/ByteArray/Lemmas
"""
HELD_OUT = """
Init/Data/List/Erase Init/Data/List/Pairwise Init/Data/List/MapIdx Init/Data/List/Nat/Range
Init/Data/List/MinMax Init/Data/Array/Zip Init/Data/Array/Extract Init/Data/Array/Range Init/Data/Vector/Find
Init/Data/Vector/Zip Init/Data/Nat/Lcm Init/Data/Nat/Dvd Init/Data/Nat/MinMax Init/Data/Int/Gcd
Init/Data/Int/LemmasAux Init/Data/Option/Attach Init/Data/Fin/Fold Init/Data/Function
Init/Data/String/Lemmas/Slice Std/Sat/AIG/Lemmas
"""
TOTALS = """
SELECT count(*) AS tasks, count(*) FILTER (solved) AS solved, sum(calls) AS calls,
       (SELECT count(*) FROM checks WHERE verdict = 'timeout') AS timeouts
FROM episodes
"""


def refold(folder: str, *arguments: object) -> str:
    command = [*REFOLD, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def report(files: list[Path], limit: int) -> None:
    with TemporaryDirectory() as folder:
        refold(folder, "mine", *files, "--limit", limit, "--out", "tasks.jsonl")
        cpu, wall = cpu_seconds(), time.monotonic()
        refold(folder, "run", "tasks.jsonl", "--stop", "solved")
        cpu, wall = cpu_seconds() - cpu, time.monotonic() - wall
        (totals,) = json.loads(refold(folder, "sql", TOTALS, "--json"))
    tasks, solved = totals["tasks"], totals["solved"]
    low, high = wilson(solved, tasks) or (0, 1)
    print(f"solved {solved} of {tasks}: {solved / tasks:.0%} (95% Wilson interval {low:.0%} to {high:.0%})")
    print(f"{totals['calls']} calls, {totals['timeouts']} checks out of time")
    print(f"{cpu:.0f} CPU-s ({cpu / tasks:.2f} a task), {wall:.0f} s of wall time")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the solve rate of the tactics model.")
    parser.add_argument("files", nargs="*", type=Path, help="files or folders to mine instead")
    parser.add_argument("--tuning", action="store_true", help="use the files that the tables were tuned on")
    parser.add_argument("--limit", type=int, default=120, help="tasks, spread over the files")
    options = parser.parse_args()
    sources = anyio.run(find_toolchain).sources
    modules = (TUNING if options.tuning else HELD_OUT).split()
    files = [path.resolve() for path in options.files] or [sources / f"{module}.lean" for module in modules]
    report(files, options.limit)


if __name__ == "__main__":
    main()
