from pathlib import Path

from refold.analysis.authority import audit_tables, replay_tables
from refold.analysis.status import status, status_tables
from refold.cli import options
from refold.cli.execution import exit_status, log_option, run_at_terminal
from refold.cli.output import note, print_json
from refold.cli.tables import print_result, print_tables
from refold.events.reader import open_reader
from refold.projections.funnel import audit
from refold.projections.replay import replay
from refold.runtime.experiments.demo import TASKS, run_demo

NEXT = """Ask the log more, with no model and no verifier:
  refold show {run}-1{log}
  refold replay --rule v,i,-e,c{log}
  refold compare branchcredit promoted{log}
  refold report --out report.html{log}"""


def command(
    *,
    judge: bool = False,
    workers: options.Workers = None,
    log: options.LogPath = options.DEFAULT_LOG,
    json: options.Json = False,
) -> int:
    """Repair theorems of Lean's own library under three controllers, then audit the run. It needs no key.

    Lean is installed first if there is none.

    Example: refold demo

    Parameters
    ----------
    judge
        Instead, judge generated maths problems with Lean and certify a bound. Their answers are simulated.
    """
    if judge:
        return _judge(log, workers, json=json)
    note(f"Taking the proofs out of {TASKS} theorems of Lean's library, and repairing them with `tactics`.")
    outcome = run_at_terminal(lambda facilities: run_demo(log, facilities), log, workers=workers)
    if outcome.complete:
        _print_findings(log, outcome.run, json=json)
    return exit_status(outcome, log)


def _judge(log: Path, workers: int | None, *, json: bool) -> int:
    from refold.analysis.judging.tables import certification_tables
    from refold.runtime.judge.demo import judge_demo

    found, outcome = run_at_terminal(
        lambda facilities: judge_demo(log, facilities=facilities), log, workers=workers
    )
    print_result(found, certification_tables(found, full=True), json=json, form="table")
    return exit_status(outcome, log)


def _print_findings(log: Path, run: str, *, json: bool) -> None:
    with open_reader(log) as reader:
        found = status(reader, run)
        replayed = replay(reader, "promoted", run=run, controllers=["branchcredit"])
        audited = audit(reader, run=run)
    if json:
        print_json({"status": found, "replay": replayed, "audit": audited})
        return
    print_tables([*status_tables(found), replay_tables(replayed)[0], audit_tables(audited)[-1]])
    note(NEXT.format(run=run, log=log_option(log)))
