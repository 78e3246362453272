"""What the demonstrations found, for someone who has never used refold."""

import os
import shutil
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path

from refold.analysis.judging.certification import Certification
from refold.analysis.tables import Table
from refold.cli.execution import log_option
from refold.cli.output import print_table, say
from refold.demonstrating import Demonstration

WIDEST = 100

_CONTROLLERS = {
    "branchcredit": "only to break ties",
    "creditfree": "not at all",
    "promoted": "before errors and progress",
}


def print_repairs(found: Demonstration, log: Path) -> None:
    status, audit = found.status, found.audit
    _paragraph(
        "In each round the prover wrote two proofs, Lean checked them, and a controller chose one to go on "
        "from. Each proof also got a score, called credit. Three controllers use that score differently:"
    )
    rows = [
        (arm.controller, _CONTROLLERS[arm.controller], f"{arm.solved} of {arm.finished}", arm.charged)
        for arm in status.arms
    ]
    print_table(Table("", ("controller", "uses the score", "theorems proved", "calls"), rows))
    _paragraph(
        f"Controllers that ask the same thing share the reply, so those {status.calls_charged} calls took "
        f"only {status.calls_paid} replies. Every step is recorded in {log}. From that alone, refold can "
        "tell whether the score mattered to branchcredit:"
    )
    changes = [
        (name, f"{each.selections} of {audit.multi_candidate}", f"{each.outcomes} of {audit.episodes}")
        for name, each in (("removed", audit.removed), ("moved up, as in promoted", audit.promoted))
    ]
    print_table(Table("", ("if the score were", "changed selections", "changed outcomes"), changes))
    _paragraph(
        "No recorded outcome can change, since all three always choose a verified proof when there is one. "
        "Other selections could still lead to other proofs later, which `refold fork` tries."
    )
    _next_steps(
        log,
        {
            "report": "write the run as a page to explore, report.html",
            f"show {status.run}-1": "print one attempt, round by round",
            "replay --rule v,i,-e,c": "see what a rule of your own would have chosen",
        },
    )


def print_judging(found: Certification, log: Path) -> None:
    coverage = found.coverage
    _paragraph(
        f"Lean proved one of the sampled answers to {coverage.proved} of {coverage.problems} problems. "
        "refold then used the known answers of some problems to find a rule for accepting answers, and "
        "tried that rule on the rest:"
    )
    rows = [
        (
            name,
            "yes" if each.certified else "no",
            f"{each.test_accepted} of {found.problems.get('test', 0)}",
            each.test_errors,
        )
        for name, each in (("if Lean proves it (COVCAL)", found), ("by votes alone", found.votes))
    ]
    print_table(Table("", ("accepting an answer", "certified", "accepted", "wrong"), rows))
    _paragraph(
        f"Certified means that, with {1 - found.delta:.0%} confidence, at most {found.epsilon:.0%} of the "
        "answers that the rule accepts on new problems like these are wrong."
    )
    _next_steps(
        log,
        {
            "report": "write the run as a page to explore, report.html",
            "certify --tables": "print the rules, their error bounds and the paper's tables",
            "certify --save certificate.json": "keep the rule, to judge new problems with",
        },
    )


def _paragraph(text: str) -> None:
    say(textwrap.fill(text, min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST)) + "\n")


def _next_steps(log: Path, steps: Mapping[str, str]) -> None:
    commands = [f"{_program()} {step}{log_option(log)}" for step in steps]
    say("Try next. None of these calls a model or Lean:")
    for command, purpose in zip(commands, steps.values(), strict=True):
        say(f"  {command:{max(map(len, commands))}}  # {purpose}")


def _program() -> str:
    """After `make demo`, the virtual environment is not yet active."""
    script = Path(sys.executable).with_name("refold")
    if shutil.which("refold") or not script.exists():
        return "refold"
    return os.path.relpath(script) if script.is_relative_to(Path.cwd()) else str(script)
