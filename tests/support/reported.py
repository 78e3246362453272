"""Runs to report on: one in which every text is hostile, and others written event by event."""

import msgspec
import toy
from runs import run_toy

from refold.events.checks import Check, Diagnostic, Stage, Task
from refold.events.files import EditKept, FaultLeft, FileListed, FileSettings, Fix
from refold.events.judging import (
    ClassLabel,
    JudgeSettings,
    ProblemJudged,
    ProblemListed,
    ProofTried,
    SamplesClassed,
    StatementChecked,
)
from refold.events.log import open_log
from refold.events.proofs import CheckOptions, CheckSettings, ProofChecked
from refold.events.repair import Edit
from refold.events.runs import RunEnded, RunStarted
from refold.runtime.experiments.file import stated_experiment
from refold.runtime.models.base import Reply
from refold.runtime.verifiers.languages import LANGUAGES, Language

MARKUP = "</script><!--<b id=live>$\\frac{$ [red]"
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m"


class EchoingVerifier(toy.ToyVerifier):
    async def check(self, task, candidate, limits):
        if "qed" in candidate:
            return Check("solved", Stage.VERIFIED)
        said = Diagnostic("error", 2, 0, f"diagnostic {MARKUP}{ESCAPES}")
        return Check("failed", Stage.ERRORS, (), (said,), errors=1)

    confirm = check


async def run_hostile(log):
    def answer(brief):
        proof = "qed" if brief.j == 4 and brief.task.family == "f0" else f"proof{brief.j} {MARKUP}"
        return Reply(f"reply {MARKUP}{ESCAPES}\n```\n{proof}\n```", "end", 10, 10)

    LANGUAGES["echo"] = Language(toy.ToySyntax(), EchoingVerifier)
    tasks = [Task(f"task{n} {MARKUP}{ESCAPES}", f"f{n}", "echo", "theorem t\nsorry\n") for n in range(2)]
    try:
        await run_toy(log, tasks, toy.ToyModel(f"model {MARKUP}", answer), name=f"name {MARKUP}")
    finally:
        del LANGUAGES["echo"]


async def record_judged(log, problems, *, gold=True, unjudged=0, distinct=None, stuck=None, asked=""):
    """Three of four problems have their answer proved. In the fourth, most votes are wrong."""
    async with open_log(log) as writer:
        entries = []
        for number in range(problems + unjudged):
            name, proved = f"p{number}", number % 4 < 3
            text = writer.store(f"problem {number % (distinct or number + 1)} {MARKUP}{asked}")
            entries.append((name, ProblemListed(text, "7" if gold else None, f"subject {number % 2}", ())))
            if number < problems and number != stuck:
                entries += ((name, event) for event in _judged(proved, gold))
        entries.append((None, RunEnded(complete=not unjudged)))
        await writer.start_run(RunStarted("judge", "0", msgspec.to_builtins(JudgeSettings())), entries)


async def record_checked(log, job="check", proofs=3):
    """The first proof is solved, the second has an error on its third line, and the third is unusable."""
    error = Diagnostic("error", 3, 2, f"unsolved goals {MARKUP}" + "\nh : p" * 40)
    checks = [
        Check("solved", Stage.VERIFIED, axioms=("propext",)),
        Check("failed", Stage.ERRORS, (), (error,), errors=1),
        Check("failed", Stage.UNCHECKED, ("the imports are not built",)),
    ]
    async with open_log(log) as writer:
        text = writer.store("/- two\nlines -/\ntheorem t : 1 = 2 := by simp\n")
        entries = [
            (None, ProofChecked(f"proof{row}", "lean", None, text, (), check, 0.1, row, unusable=row == 3))
            for row, check in enumerate(checks[:proofs], 1)
        ]
        settings = msgspec.to_builtins(CheckSettings("", proofs, CheckOptions(), ()))
        await writer.start_run(RunStarted(job, "0", settings), [*entries, (None, RunEnded(complete=True))])


async def record_files(log, job="upgrade", broken=True):
    """One theorem of A.lean is repaired and one is left."""
    async with open_log(log) as writer:
        text = writer.store("theorem a : p := old\ntheorem b : q := lost\n")
        fix = Fix(changes=("old → new",), review=True)
        events = [
            FileListed("A.lean", text, Task("A.lean", "A.lean", "lean", "")),
            EditKept("A.lean", ("a",), (1,), Edit(17, 20, writer.store("new")), fix),
            FaultLeft("A.lean", "b", 2, f"unknown constant {MARKUP}"),
        ]
        entries = [(None, event) for event in (*events[: 3 if broken else 1], RunEnded(complete=True))]
        design = stated_experiment(toy.toy_tasks(1), {"models": toy.register(toy.ToyModel()).name})
        settings = msgspec.to_builtins(design.settings) | msgspec.to_builtins(FileSettings("."))
        await writer.start_run(RunStarted(job, "0", settings), entries)


def _judged(proved, gold):
    labels = (ClassLabel("7", True if gold else None), ClassLabel(MARKUP, False if gold else None))
    members = (0, 0, 0, 1) if proved else (0, 1, 1, 1)
    yield SamplesClassed(labels, members, tuple(labels[member].answer for member in members))
    yield StatementChecked(0, 1, False, ": 3 + 4 = 7", "typechecked")
    yield ProofTried(0, 1, "decide", "solved" if proved else "failed", 0.1, 0.1, refuted=not proved)
    yield ProblemJudged()
