from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from refold.cli import options
from refold.cli.commands.status import print_status
from refold.cli.execution import exit_status, run_at_terminal
from refold.cli.tables import print_result
from refold.events.files import FILE_JOBS
from refold.events.runs import Caps
from refold.experiments import resume
from refold.querying import Queries
from refold.runtime.experiments.file import read_model_options


def command(
    *,
    log: options.LogPath = options.DEFAULT_LOG,
    run: options.RunId = None,
    seed: list[int] | None = None,
    model: list[str] | None = None,
    controller: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    tasks: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    project: Path | None = None,
    dafny_options: options.DafnyOptions = (),
    model_options: options.ModelOptionsFile = None,
    max_calls: options.MaxCalls = None,
    max_tokens: options.MaxTokens = None,
    max_dollars: options.MaxDollars = None,
    accept_changes: bool = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    in_flight: options.InFlight = None,
    json: options.Json = False,
) -> int:
    """Go on with a run that stopped, or add to one. No recorded reply is requested again.

    Caps count the whole run, and stay as they were unless you give new ones.

    Example: refold resume --seed 43 --controller sampling --max-dollars 50

    Parameters
    ----------
    seed
        A seed to add to the run. Repeatable.
    model
        A model to add. Repeatable.
    controller
        A controller to add. Repeatable.
    tasks
        Task files or folders to add. Tasks that the run already has are skipped.
    project
        The Lake project for added tasks that name none.
    accept_changes
        Go on although the toolchain or the prompts have changed.
    """
    caps = Caps(max_calls, max_tokens, max_dollars)

    def print_files(run: str) -> int | None:
        """If it is a repair or an upgrade of files, its diff so far and its exit status."""
        if Queries(log).run(run).started.job not in FILE_JOBS:
            return None
        from refold.cli.repairs import print_repair
        from refold.repairing import repair_result

        return print_repair(repair_result(log=log, run=run), json=json)

    outcome = run_at_terminal(
        lambda facilities: resume(
            log=log,
            run=run,
            seeds=seed or (),
            models=model or (),
            controllers=controller or (),
            tasks=tasks or (),
            project=project,
            dafny_options=dafny_options,
            options=read_model_options(model_options) if model_options else None,
            caps=caps,
            facilities=facilities,
            accept_changes=accept_changes,
        ),
        log,
        workers=workers,
        cluster=cluster,
        in_flight=in_flight,
        stopped=print_files,
    )
    if (status := print_files(outcome.run)) is not None:
        return max(status, exit_status(outcome, log))
    started = Queries(log).run(outcome.run).started
    if started.job == "check":
        from refold.cli.commands.check import report_rows
        from refold.runtime.service.results import checked_rows

        return report_rows(checked_rows(log, outcome), log, json=json, each=not started.settings.get("out"))
    (_print_judgment if started.job == "judge" else print_status)(log, outcome.run, json=json)
    return exit_status(outcome, log)


def _print_judgment(log: Path, run: str, *, json: bool) -> None:
    from refold.analysis.judging.tables import judgment_tables
    from refold.reading import Log

    found = Log(log).judgment(run)
    print_result(found, judgment_tables(found), json=json, form="table")
