"""A language whose checks cost nothing and a model that answers at once, for tests of the runtime itself.

A file is a statement line and a proof line. A proof spells out its own check, such as `errors 2 goals 1`.
Run as a script, this is the refold command with both registered.
"""

import os
import random
import sys
from pathlib import Path

import anyio

from refold.events.checks import Check, Diagnostic, Stage, Task
from refold.runtime.models.base import Reply
from refold.runtime.models.routes import MODELS
from refold.runtime.verifiers.base import Baseline, Declaration
from refold.runtime.verifiers.languages import LANGUAGES, Language

PROOFS = ["qed", "cheat", "sorry", "hang", *(f"errors {e} goals {g}" for e in (1, 2, 3) for g in (0, 1, 2))]


def toy_tasks(count, proof="errors 2 goals 0"):
    return [Task(f"t{n}", f"f{n}", "toy", f"theorem t{n}\n{proof}\n") for n in range(count)]


def toy_check(text):
    words = text.splitlines()[1].split()
    match words:
        case ["qed", *_]:
            return Check("solved", Stage.VERIFIED)
        case ["sorry", *_]:
            return Check(
                "rejected", Stage.GOALS, ("sorry",), placeholders=1, open_goals=1, only_placeholders=True
            )
        case ["hang", *_]:
            return Check("timeout", Stage.UNCHECKED)
        case ["errors", errors, "goals", goals, *rest]:
            said = Diagnostic("error", 2, 0, f"{errors} steps fail and {goals} goals are left")
            stage = Stage.GOALS if int(goals) else Stage.ERRORS
            return Check("failed", stage, (), (said,), int(errors), 0, int(goals), effort=len("".join(rest)))
    return Check("rejected", Stage.UNCHECKED, ("a cheat",))


class ToySyntax:
    suffix = ".toy"

    def declarations(self, text):
        return [Declaration(text.split(maxsplit=2)[1], "theorem", 0, text.index("\n"), len(text))]

    def splice(self, task, parent, code):
        return parent[: parent.index("\n") + 1] + code.strip() + "\n"

    def mutate(self, text, declaration):
        return None


class ToyVerifier:
    def __init__(self, slots):
        self.slots = slots

    async def toolchain(self, task):
        return os.environ.get("TOY_TOOLCHAIN", "toy 1")

    async def examine(self, task, limits):
        broken = "its statement does not compile" if "nonsense" in task.text else ""
        return Baseline((task.text.split()[1],), toy_check(task.text), unrepairable=broken)

    async def check(self, task, candidate, limits):
        return toy_check(candidate)

    confirm = check

    async def aclose(self):
        pass


class ToyModel:
    """Its reply is a function of the request's brief. `answer` may give a proof or a whole Reply."""

    def __init__(self, name="toy", answer=None, seconds=0.0):
        self.name = name
        self.answer = answer or random_proof
        self.seconds = seconds
        self.asked = []

    async def complete(self, request):
        self.asked.append(request.key)
        if self.seconds:
            await anyio.sleep(self.seconds * random.random())
        answer = self.answer(request.brief)
        return (
            answer if isinstance(answer, Reply) else Reply(f"```toy\n{answer}\n```", "end", 200, len(answer))
        )


class GatedModel(ToyModel):
    """Answers only as many calls as the file `gate` is long, so that a test decides how far a run gets."""

    def __init__(self, gate, **options):
        super().__init__(**options)
        self.gate, self.arrivals = gate, 0

    async def complete(self, request):
        self.arrivals = place = self.arrivals + 1
        while self.gate.stat().st_size < place:
            await anyio.sleep(0.02)
        return await super().complete(request)


def random_proof(brief):
    rng = random.Random(f"{brief.task.id} {brief.seed} {brief.replicate} {brief.j} {brief.parent.id}")
    if rng.random() < 0.05:
        return Reply("", rng.choice(["end", "length", "refused"]), 200, 0)
    return f"{rng.choice(PROOFS)} {'x' * rng.randrange(40)}"


def register(model):
    MODELS[model.name] = model
    return model


LANGUAGES["toy"] = Language(ToySyntax(), ToyVerifier)

if __name__ == "__main__":
    from refold.cli.main import main

    def padded(brief):
        proof = random_proof(brief)
        return proof if isinstance(proof, Reply) else proof + os.urandom(padding // 2).hex()

    padding = int(os.environ.get("TOY_PADDING", 0))
    options = {"answer": padded if padding else None, "seconds": float(os.environ.get("TOY_SECONDS", 0))}
    gate = os.environ.get("TOY_GATE")
    register(GatedModel(Path(gate), **options) if gate else ToyModel(**options))
    sys.exit(main())
