"""How many theorems of the toolchain's library, drawn at random, `tactics` proves in six calls.

python benchmarks/solve_rate.py
python benchmarks/solve_rate.py --hidden     # it sees the file's other statements, but not their proofs
python benchmarks/solve_rate.py --seed 7 --files 20
"""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from library_files import drawn_tasks, sample_options, without_proofs
from measuring import cpu_seconds
from msgspec.structs import replace

import refold
from refold.runtime.provers import Tactics

RESAMPLES = 10_000
TOTALS = """
SELECT sum(calls) AS calls,
       (SELECT count(*) FROM checks WHERE verdict = 'timeout') AS timeouts,
       (SELECT count(*) FROM tasks WHERE status <> 'admitted') AS aside
FROM episodes
"""


def share_by_file(tasks, solved) -> str:
    """Of ids `FILE:NAME`. The theorems of one file are alike, so the interval resamples whole files."""
    drawn, won = (Counter(each.partition(":")[0] for each in ids) for ids in (tasks, solved))
    counts = np.array([(won[file], size) for file, size in drawn.items()])
    totals = counts[np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))].sum(axis=1)
    low, high = np.quantile(totals[:, 0] / totals[:, 1], [0.025, 0.975])
    rate = f"{won.total()} of {drawn.total()} in {len(drawn)} files: {won.total() / drawn.total():.1%}"
    return f"{rate} (95% interval {low:.0%} to {high:.0%})"


@lru_cache(maxsize=8)
def blanked(task):
    return replace(task, text=without_proofs(task.text, task.required))


async def without_neighbours(request):
    return await Tactics().complete(
        replace(request, brief=replace(request.brief, task=blanked(request.brief.task)))
    )


def main() -> None:
    parser = sample_options("Measure the solve rate of the tactics model.", each=4)
    parser.add_argument(
        "--hidden", action="store_true", help="hide the other proofs of the file from the prover"
    )
    options = parser.parse_args()
    tasks = [task for task, _, _ in drawn_tasks(options)]
    refold.register_model("hidden", without_neighbours)
    with TemporaryDirectory() as folder:
        log, before = options.log or Path(folder, "log.duckdb"), cpu_seconds()
        model, facilities = (
            "hidden" if options.hidden else "tactics",
            refold.Facilities(workers=options.workers),
        )
        outcome = refold.run(tasks, log=log, models=model, stop="solved", facilities=facilities)
        cpu = cpu_seconds() - before
        (totals,) = refold.Log(log).sql(TOTALS, run=outcome.run)
        solved = refold.Log(log).sql("SELECT task FROM episodes WHERE solved", run=outcome.run)
    print(f"solved {share_by_file([task.id for task in tasks], [row['task'] for row in solved])}")
    print(
        f"{totals['calls']} calls, {totals['timeouts']} checks out of time, {totals['aside']} tasks set aside"
    )
    print(f"{cpu:.0f} CPU-s, {cpu / len(tasks):.2f} a task")


if __name__ == "__main__":
    main()
