from pathlib import Path

from refold.cli import options
from refold.cli.commands.status import print_status
from refold.cli.execution import exit_status, sit
from refold.cli.tables import print_result
from refold.events.reader import open_reader
from refold.events.runs import Caps
from refold.runtime.runs.jobs import resume


def command(
    *,
    log: options.LogPath = options.DEFAULT_LOG,
    run: options.RunId = None,
    max_calls: options.MaxCalls = None,
    max_tokens: options.MaxTokens = None,
    max_dollars: options.MaxDollars = None,
    accept_changes: bool = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    in_flight: options.InFlight = None,
    json: options.Json = False,
) -> int:
    """Go on with a run that stopped. No recorded reply is requested again.

    Caps count the whole run, and stay as they were unless you give new ones.

    Example: refold resume --max-dollars 50

    Parameters
    ----------
    accept_changes
        Go on although the toolchain or the prompts have changed.
    """
    caps = Caps(max_calls, max_tokens, max_dollars)
    outcome = sit(
        lambda facilities: resume(log, run, caps=caps, facilities=facilities, accept_changes=accept_changes),
        log,
        workers=workers,
        cluster=cluster,
        in_flight=in_flight,
    )
    with open_reader(log) as reader:
        started = reader.run(outcome.run).started
    (_print_judgment if started.job == "judge" else print_status)(log, outcome.run, json=json)
    return exit_status(outcome, log)


def _print_judgment(log: Path, run: str, *, json: bool) -> None:
    from refold.analysis.judging.judgment import judgment
    from refold.analysis.judging.tables import judgment_tables
    from refold.runtime.judge.certifying import Source

    found = judgment(Source(log, run).evidence())
    print_result(found, judgment_tables(found), json=json, form="table")
