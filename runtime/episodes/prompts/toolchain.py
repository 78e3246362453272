"""What a prompt says of the verifier: its version, and the tactics that the task's file really has."""

from refold.events.checks import Task
from refold.runtime.episodes.prompts.wording import sections
from refold.runtime.verifiers.base import Checker

# What a model reaches for, and a file may lack.
NOTABLE_TACTICS = (
    "simp simp_all omega decide grind rcases obtain ext fun_induction norm_cast ac_rfl by_contra use aesop "
    "norm_num ring ring_nf push_neg linarith nlinarith positivity field_simp gcongr interval_cases tauto"
).split()


async def describe_toolchain(checker: Checker, task: Task) -> str:
    if task.language not in ("lean", "dafny"):
        return ""
    parts = sections("prompt")
    sentences = [parts["version"].format(version=await checker.toolchain(task))]
    if task.language == "lean":
        from refold.runtime.verifiers.lean.library import library_if_any

        if library := await library_if_any(task):  # or else no tactic is promised
            names = ", ".join(f"`{name}`" for name in NOTABLE_TACTICS if name in library.tactics)
            sentences.append(parts["tactics"].format(tactics=names) if names else parts["basic tactics"])
    return " ".join(sentences)
