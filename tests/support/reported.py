"""Runs to report on: one in which every text is hostile, and a judge run written event by event."""

import msgspec
import toy
from runs import run_toy

from refold.events.checks import Check, Diagnostic, Stage, Task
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
from refold.events.runs import RunEnded, RunStarted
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


async def record_judged(log, problems, *, gold=True, unjudged=0, distinct=None, stuck=None):
    """Three of four problems have their answer proved. In the fourth, most votes are wrong."""
    async with open_log(log) as writer:
        entries = []
        for number in range(problems + unjudged):
            name, proved = f"p{number}", number % 4 < 3
            text = writer.store(f"problem {number % (distinct or number + 1)} {MARKUP}")
            entries.append((name, ProblemListed(text, "7" if gold else None, f"subject {number % 2}", ())))
            if number < problems and number != stuck:
                entries += ((name, event) for event in _judged(proved, gold))
        entries.append((None, RunEnded(complete=not unjudged)))
        await writer.start_run(RunStarted("judge", "0", msgspec.to_builtins(JudgeSettings())), entries)


def _judged(proved, gold):
    labels = (ClassLabel("7", True if gold else None), ClassLabel(MARKUP, False if gold else None))
    members = (0, 0, 0, 1) if proved else (0, 1, 1, 1)
    yield SamplesClassed(labels, members, tuple(labels[member].answer for member in members))
    yield StatementChecked(0, 1, False, ": 3 + 4 = 7", "typechecked")
    yield ProofTried(0, 1, "decide", "solved" if proved else "failed", 0.1, 0.1)
    yield ProblemJudged()
