"""What a prompt says of the verifier: its version, and the tactics that the task's file really has."""

from contextlib import suppress

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.episodes.prompts.wording import sections
from refold.runtime.verifiers.base import Checker

# What a model reaches for, and a file may lack.
NOTABLE_TACTICS = (
    "simp simp_all omega decide grind rcases obtain ext fun_induction norm_cast ac_rfl by_contra use aesop "
    "norm_num ring ring_nf push_neg linarith nlinarith positivity field_simp gcongr interval_cases tauto"
).split()
# Lean's own library declares these tactics before the lemmas that they cannot work without.
_NEEDS = {"omega": "Lean.Omega.tidy_sat", "grind": "Lean.Grind.not_and"}


async def describe_toolchain(checker: Checker, task: Task) -> str:
    if task.language not in ("lean", "dafny"):
        return ""
    parts = sections("prompt")
    sentences = [parts["version"].format(version=await checker.toolchain(task))]
    if task.language == "lean":
        with suppress(RefoldError):  # a cluster's client need not have the toolchain: then none is promised
            names = ", ".join(f"`{name}`" for name in await _lean_tactics(task))
            sentences.append(parts["tactics"].format(tactics=names) if names else parts["basic tactics"])
    return " ".join(sentences)


async def _lean_tactics(task: Task) -> list[str]:
    from refold.runtime.verifiers.lean.library import library_of

    library = await library_of(task)
    declared = [name for name in NOTABLE_TACTICS if name in library.tactics]
    return [name for name in declared if name not in _NEEDS or library.get(_NEEDS[name])]
