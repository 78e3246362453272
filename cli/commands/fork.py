from refold.analysis.fork_outcomes import fork_results, fork_tables
from refold.cli import options
from refold.cli.assignments import Define, assignments
from refold.cli.execution import exit_status, run_at_terminal
from refold.cli.tables import Format, print_result
from refold.events.reader import open_reader
from refold.events.runs import Caps
from refold.experiments import fork
from refold.projections.fork_points import POINTS


def command(
    *,
    rule: str = "promoted",
    controller: str | None = None,
    define: Define = (),
    points: int = POINTS,
    seed: int = 0,
    control: bool = False,
    results: bool = False,
    max_calls: options.MaxCalls = None,
    max_tokens: options.MaxTokens = None,
    max_dollars: options.MaxDollars = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    in_flight: options.InFlight = None,
    log: options.LogPath = options.DEFAULT_LOG,
    run: options.RunId = None,
    json: options.Json = False,
    form: Format = "table",
) -> int:
    """Force another rule's choice where it disagrees, and regenerate what follows. This calls the model.

    Example: refold fork --rule promoted --points 20 --control

    Parameters
    ----------
    rule
        Whose choice to force: signed fields that start with v,i, or a built-in controller's name.
    controller
        Whose episodes to fork; by default the first that has siblings and another rule.
    points
        The most disagreements to fork, spread over families.
    seed
        Of that sample.
    control
        Also regenerate from the recorded choice, to tell the choice's effect from resampling noise.
    results
        Fork nothing, and print the results of an earlier fork run.
    """
    if results:
        with open_reader(log) as reader:
            forks = fork_results(reader, run)
    else:
        columns, caps = assignments("--define", define), Caps(max_calls, max_tokens, max_dollars)
        forks = run_at_terminal(
            lambda facilities: fork(
                rule,
                log=log,
                run=run,
                controller=controller,
                define=columns,
                points=points,
                seed=seed,
                control=control,
                caps=caps,
                facilities=facilities,
            ),
            log,
            workers=workers,
            cluster=cluster,
            in_flight=in_flight,
        )
    print_result(forks, fork_tables(forks), json=json, form=form)
    return exit_status(forks.outcome, log) if forks.outcome else 0
