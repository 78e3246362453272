"""The BranchCredit paper's whole protocol, with `tactics` and real Lean, beside the paper's figures."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from measuring import cpu_seconds

from refold.analysis.comparison import Comparison, compare
from refold.analysis.fork_outcomes import Effect, Forks
from refold.analysis.prediction import Prediction, Sample, predict
from refold.analysis.tables import Table, cell_text, export, span
from refold.analysis.value_fitting import Learned
from refold.events.checks import Task
from refold.events.reader import open_reader
from refold.projections.funnel import Audit, audit
from refold.projections.pools import Changes
from refold.runtime.experiments.file import stated_experiment
from refold.runtime.experiments.forking import fork
from refold.runtime.experiments.learning import learn
from refold.runtime.experiments.starting import run_experiment
from refold.runtime.runs.execution import Facilities
from refold.runtime.tasks.mining import mine
from refold.runtime.verifiers.lean.toolchain import install_lean
from refold.runtime.verifiers.pool import open_pool

FILES = (
    *("Bool", "Sum/Lemmas", "Option/Lemmas", "Nat/Gcd", "Nat/Lcm", "Nat/MinMax", "Nat/Dvd", "Int/Order"),
    *("Int/Pow", "Fin/Lemmas", "List/Range", "List/Zip", "List/Pairwise", "List/Erase", "List/TakeDrop"),
)
ARMS = ["branchcredit", "creditfree", "promoted", "verifierguided"]
SUCCESSORS = ["selective", "promoted", "creditfree"]
FORK_POINTS = 40

Line = tuple[str, str, str]  # a figure, the paper's value, and ours


async def run_protocol(log: Path, families: int, seeds: list[int]) -> list[Line]:
    sources = (await install_lean()).sources / "Init/Data"
    async with open_pool(None) as pool:
        facilities = Facilities(checker=pool)

        async def run(name: str, tasks: list[Task], controllers: list[str]) -> str:
            design = stated_experiment(tasks, {"name": name, "controllers": controllers, "seeds": seeds})
            outcome = await run_experiment(design, log, facilities)
            if not outcome.complete:
                raise SystemExit(outcome.reason)
            return outcome.run

        tasks = await mine([sources / f"{name}.lean" for name in FILES], pool, families)
        main = await run("protocol", tasks, ARMS)
        forked: list[Line] = []
        for rule in ("promoted", "creditfree"):
            forks = await fork(log, rule, run=main, points=FORK_POINTS, control=True, facilities=facilities)
            forked += _forks(rule, forks)
        learned = await learn(log, run=main)
        untouched = [task for task in tasks if task.family in learned.split.held_out]
        successor = await run("successor", untouched, SUCCESSORS)
    with open_reader(log) as reader:
        return [
            *_funnel(audit(reader, run=main)),
            *forked,
            *_comparisons({arm: compare(reader, ARMS[0], arm, run=main) for arm in ARMS[1:]}),
            *_prediction(predict(reader, run=main)),
            *_successor(
                learned, [compare(reader, "selective", arm, run=successor) for arm in SUCCESSORS[1:]]
            ),
        ]


def _funnel(found: Audit) -> Iterator[Line]:
    def changed(changes: Changes) -> str:
        return f"{changes.selections}, {changes.paths}, {changes.outcomes}"

    settled = ", ".join(f"{field} {count}" for field, count in found.settled_by.items() if count)
    yield "branchcredit episodes solved", "81 of 144", f"{found.solved} of {found.episodes}"
    yield "multi-candidate pools", "216", str(found.multi_candidate)
    yield "holding a verified candidate", "142", str(found.holding_verified)
    yield "latent disagreements", "53", str(found.latent_disagreements)
    yield "settled by", "h, n or r", settled
    yield "credit decides", "0", str(found.decided_by["c"])
    yield "credit removed: selections, paths, outcomes", "0, 0, 0", changed(found.removed)
    yield "the same, until solved", "", changed(found.until_solved.removed)
    yield "credit promoted: selections, paths, outcomes", "54, 36, 0", changed(found.promoted)
    yield "the same, until solved", "", changed(found.until_solved.promoted)


def _forks(rule: str, forks: Forks) -> Iterator[Line]:
    def tell(effect: Effect | None) -> str:
        return (
            f"{effect.gains}, {effect.harms}, {effect.unchanged}; p = {effect.sign_p:.2g}" if effect else ""
        )

    paper = ("5 of 20", "2, 1, 2; p = 1", "[0.231, 0.882]") if rule == "promoted" else ("", "", "")
    yield (
        f"points where {rule} disagrees",
        paper[0],
        f"{forks.sample.disagreements} of {forks.sample.eligible}",
    )
    yield "its forks: gains, harms, unchanged", paper[1], tell(forks)
    yield "consequential share, Wilson", paper[2], span(forks.wilson) or ""
    yield "control against recorded", "", tell(forks.noise)
    yield "fork against control", "", tell(forks.against_control)


def _comparisons(results: dict[str, Comparison]) -> Iterator[Line]:
    paper = {
        "creditfree": "29 v 27 of 48; +4.2 [0.0, 10.4]; p = 0.5",
        "verifierguided": "58 v 67 of 96; -9.4 [-19.8, 0.0]; p = 0.16",
    }
    yield "families", "12", str(results["creditfree"].families)
    for arm, result in results.items():
        yield f"branchcredit v {arm}", paper.get(arm, ""), _difference(result)


def _difference(result: Comparison) -> str:
    points = f"{result.difference:+.1f} {span(result.interval, 1)}"
    return f"{result.solved_a} v {result.solved_b} of {result.pairs}; {points}; p = {result.sign_flip_p:.2g}"


def _prediction(prediction: Prediction) -> Iterator[Line]:
    def each(sample: Sample, figure: str) -> str:
        values = (getattr(skill, figure) for skill in sample.features.values())
        return ", ".join(cell_text(value and round(value, 3)) for value in values)

    development, held_out, _, unsolved = prediction.samples
    yield "AUC, development", "first three above 0.93", each(development, "auc")
    yield "AUC, held out", "0.581 to 0.643; entropy 0.521", each(held_out, "auc")
    yield "its family-level p", "none rejects chance", each(held_out, "p")
    yield "AUC, held out, no first-call successes", "0.49 to 0.61", each(unsolved, "auc")
    yield "its family-level p", "none rejects chance", each(unsolved, "p")


def _successor(learned: Learned, results: list[Comparison]) -> Iterator[Line]:
    fit = learned.held_out
    yield "learned value: held-out AUC", "", f"{cell_text(fit.skill.auc)}; p = {cell_text(fit.skill.p)}"
    yield "its Brier score, and a constant's", "", f"{cell_text(fit.brier)}, {cell_text(fit.constant_brier)}"
    yield "its authority in the live run", "", str(results[0].a.authority)
    for result in results:
        yield f"selective v {result.b.label}", "", _difference(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", type=int, default=120)
    parser.add_argument("--seeds", type=int, nargs="+", default=[17, 43, 101])
    parser.add_argument("--log", type=Path, help="a new log to keep; by default none is kept")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        lines = anyio.run(run_protocol, options.log or Path(folder, "log"), options.families, options.seeds)
    note = f"{cpu_seconds() / 60:.1f} CPU-minutes. The proposer is a program, not a language model."
    print(export([Table("", ("figure", "paper", "refold with tactics"), lines, note)], "markdown"), end="")


if __name__ == "__main__":
    main()
