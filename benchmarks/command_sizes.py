"""How the other commands and the Python API grow: CPU seconds at 1, 10 and 100 times a small size."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import REFOLD, cpu_of
from runtime_cost import TOY, write_tasks

SCALES = (1, 10, 100)
QUERY = "SELECT strategy, avg(c) FROM charges JOIN candidates USING (run, episode, round, j) GROUP BY ALL"
PYTHON_RUN = f"""
import sys; sys.path.insert(0, {str(Path(TOY[1]).parent)!r})
import refold, toy
toy.register(toy.ToyModel())
refold.run("tasks.jsonl", models="toy", log="api.duckdb")
"""
PYTHON_READ = f"import refold; refold.Log().frame({QUERY!r}); refold.Log().audit()"


def theorems(count: int, proof: str) -> str:
    return "".join(
        f"theorem t{n} (a : Nat) : a + {n} < {n + 1} + a := by\n  {proof}\n\n" for n in range(count)
    )


def costs(folder: Path, scale: int) -> Iterator[tuple[str, float]]:
    def cost(*command: str, status: int = 0) -> float:
        def run() -> None:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode != status:
                raise RuntimeError(done.stderr)

        return cpu_of(run)

    (folder / "Whole.lean").write_text(theorems(5 * scale, "omega"))
    (folder / "Broken.lean").write_text(theorems(2 * scale, "sorry"))
    write_tasks(folder, 100 * scale)
    yield "`mine`, 5 theorems", cost(*REFOLD, "mine", "Whole.lean", "--out", "mined.jsonl")
    yield (
        "`repair --write`, 2 proofs",
        cost(*REFOLD, "repair", "Broken.lean", "--write", "--log", "repair.duckdb"),
    )
    nearly_all = ["--max-calls", str(600 * scale - 6)]
    yield "`run`, 100 episodes", cost(*TOY, "run", "tasks.jsonl", "--model", "toy", *nearly_all, status=1)
    yield "`resume` of their last calls", cost(*TOY, "resume", "--max-calls", str(600 * scale))
    yield "`status`", cost(*REFOLD, "status")
    yield "`sql`, a join of every call", cost(*REFOLD, "sql", QUERY)
    yield "`refold.run`", cost(sys.executable, "-P", "-c", PYTHON_RUN)
    yield "`Log.frame` and `Log.audit`", cost(sys.executable, "-P", "-c", PYTHON_READ)
    yield "`--help`", cost(*REFOLD, "--help")


def main() -> None:
    columns = []
    for scale in SCALES:
        with TemporaryDirectory() as folder:
            columns.append(dict(costs(Path(folder), scale)))
    print("| command and small size | 1x | 10x | 100x |\n|---|---|---|---|")
    for work in columns[0]:
        print(f"| {work} |", " | ".join(f"{column[work]:.2f}" for column in columns), "|")


if __name__ == "__main__":
    main()
