from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from refold.cli import options
from refold.cli.commands.status import print_status
from refold.cli.output import print_json, print_table
from refold.cli.sitting import exit_status, sit
from refold.runtime.design import design_experiment
from refold.runtime.estimate import estimate, estimate_table
from refold.runtime.experiment import run_experiment


def command(
    tasks: list[Path],
    /,
    *,
    model: list[str] | None = None,
    controller: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    seed: list[int] | None = None,
    calls: int | None = None,
    width: int | None = None,
    stop: Literal["budget", "solved"] | None = None,
    independent: bool = False,
    name: str | None = None,
    project: Path | None = None,
    output_tokens: int | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    timeout: float | None = None,
    memory: int | None = None,
    max_calls: options.MaxCalls = None,
    max_tokens: options.MaxTokens = None,
    max_dollars: options.MaxDollars = None,
    dry_run: Annotated[bool, Parameter(help="Print the episodes, calls and most it can cost.")] = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    in_flight: options.InFlight = None,
    log: options.LogPath = options.DEFAULT_LOG,
    json: options.Json = False,
) -> int:
    """Run every task under every model, seed and controller.

    Example: refold run tasks.jsonl --controller branchcredit --controller creditfree --seed 17 --seed 43

    Parameters
    ----------
    tasks
        Task files or folders, or one experiment.toml, whose settings these options override.
    model
        tactics (the default), bedrock/ID, mantle/ID or openai/ID. Repeatable.
    controller
        branchcredit (the default), creditfree, promoted, verifierguided, selective, a rule, or NAME=RULE.
        Repeatable.
    seed
        Labels a condition and varies the prompt; 17 by default. Repeatable.
    calls
        Model calls in an episode; 6 by default.
    width
        Siblings in a round; 2 by default.
    stop
        Spend every call (budget, the default), or end at the first solved round.
    independent
        Do not let controllers share the replies to equal requests.
    name
        A name that --run accepts later.
    project
        The Lake project for tasks that name none.
    output_tokens
        The most tokens in one reply; 8192 by default.
    temperature
        Sent only if given.
    top_p
        Sent only if given.
    timeout
        Seconds that one check may take; 60 by default.
    memory
        Megabytes that one check may use; 4096 by default.
    """
    given = {
        "models": model,
        "controllers": controller,
        "seeds": seed,
        "calls": calls,
        "width": width,
        "stop": stop,
        "independent": independent or None,
        "name": name,
        "project": project,
        "sampling": {"max_tokens": output_tokens, "temperature": temperature, "top_p": top_p},
        "limits": {"seconds": timeout, "megabytes": memory},
        "caps": {"calls": max_calls, "tokens": max_tokens, "dollars": max_dollars},
    }
    experiment = design_experiment(tasks, given)
    if dry_run:
        most = estimate(experiment)
        print_json(most) if json else print_table(estimate_table(most))
        return 0
    outcome = sit(
        lambda facilities: run_experiment(experiment, log, facilities),
        log,
        workers=workers,
        cluster=cluster,
        in_flight=in_flight,
    )
    print_status(log, outcome.run, json=json)
    return exit_status(outcome, log)
