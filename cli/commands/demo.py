from refold.cli import options
from refold.cli.demonstration import print_judging, print_repairs
from refold.cli.execution import exit_status, run_at_terminal
from refold.cli.output import note, print_json
from refold.demonstrating import demo, judge_demo
from refold.runtime.experiments.demo import TASKS


def command(
    *,
    judge: bool = False,
    workers: options.Workers = None,
    log: options.LogPath = options.DEFAULT_LOG,
    json: options.Json = False,
) -> int:
    """Prove real theorems with the free prover under three controllers, and explain the result.

    It needs no key. If you have no Lean, it is installed first.

    Example: refold demo

    Parameters
    ----------
    judge
        Show the judge instead: check answers to maths problems with Lean, and bound the error rate.
    """
    if judge:
        note("Judging generated maths problems with Lean. Their sampled answers are simulated.\n")
        certified, outcome = run_at_terminal(
            lambda facilities: judge_demo(log=log, facilities=facilities), log, workers=workers, quiet=True
        )
        print_json(certified) if json else print_judging(certified, log)
        return exit_status(outcome, log)
    note(f"Taking the proofs out of {TASKS} theorems of Lean's library, for the free prover to find again.\n")
    found, outcome = run_at_terminal(
        lambda facilities: demo(log=log, facilities=facilities), log, workers=workers, quiet=True
    )
    if found:
        print_json(found) if json else print_repairs(found, log)
    return exit_status(outcome, log)
