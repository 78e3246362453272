from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from refold.cli import options
from refold.cli.commands.status import print_status
from refold.cli.execution import exit_status, run_at_terminal
from refold.cli.output import print_json, print_table
from refold.cli.settings import NONE_GIVEN, EpisodeOptions
from refold.experiments import estimate, run


def command(
    tasks: list[Path],
    /,
    *,
    model: list[str] | None = None,
    controller: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    seed: list[int] | None = None,
    episodes: EpisodeOptions = NONE_GIVEN,
    independent: bool = False,
    with_help: bool = False,
    name: str | None = None,
    project: Path | None = None,
    dry_run: Annotated[bool, Parameter(help="Print the episodes, calls and most it can cost.")] = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    in_flight: options.InFlight = None,
    log: options.LogPath = options.DEFAULT_LOG,
    json: options.Json = False,
) -> int:
    """Try to prove every task, once for each model, seed and controller.

    A controller decides which of a round's candidate proofs to go on from.

    Example: refold run tasks.jsonl --controller branchcredit --controller creditfree --seed 17 --seed 43

    Parameters
    ----------
    tasks
        Task files or folders, or one experiment.toml, whose settings these options override.
    model
        tactics (the default), anthropic/ID, bedrock/ID, mantle/ID or openai/ID. Repeatable.
    controller
        branchcredit (the default), creditfree, promoted, verifierguided, selective, a rule or NAME=RULE; or
        sampling, for independent draws with no feedback. Repeatable.
    seed
        Each seed repeats the experiment with a slightly different prompt; 17 by default. Repeatable.
    independent
        Do not let controllers share the replies to equal requests.
    with_help
        Put facts from the imports in the prompt, and mend near misses in the replies.
    name
        A name that --run accepts later.
    project
        The Lake project for tasks that name none.
    """
    given: dict[str, Any] = {
        "models": model,
        "controllers": controller,
        "seeds": seed,
        "independent": independent or None,
        "help": with_help or None,
        "name": name,
        "project": project,
    }
    settings = given | episodes.settings()
    if dry_run:
        from refold.runtime.experiments.estimate import estimate_table

        most = estimate(tasks, **settings)
        print_json(most) if json else print_table(estimate_table(most))
        return 0
    outcome = run_at_terminal(
        lambda facilities: run(tasks, log=log, facilities=facilities, **settings),
        log,
        workers=workers,
        cluster=cluster,
        in_flight=in_flight,
    )
    print_status(log, outcome.run, json=json)
    return exit_status(outcome, log)
