from refold.analysis.fork_outcomes import fork_tables
from refold.cli import options
from refold.cli.assignments import Define, assignments
from refold.cli.execution import exit_status, run_at_terminal
from refold.cli.tables import Format, print_result
from refold.events.runs import Caps
from refold.experiments import fork
from refold.projections.fork_points import POINTS
from refold.reading import Log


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
    """Find out whether another rule would solve more. This calls the model.

    Where the rule disagrees with a recorded choice, the episode is run again from the rule's choice.

    Example: refold fork --rule promoted --points 20 --control

    Parameters
    ----------
    rule
        The other rule: a built-in controller's name, or fields that start with v,i, such as v,i,-e,c.
    controller
        The controller whose episodes to fork; by default the first that chose by a different rule.
    points
        The most disagreements to fork, spread over families.
    seed
        The random seed for picking them.
    control
        Also run again from the recorded choice, to tell the effect of the choice from that of new replies.
    results
        Fork nothing, and print the results of an earlier fork run.
    """
    if results:
        forks = Log(log).forks(run)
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
