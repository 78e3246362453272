from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import asdict

from refold.checking import check, check_rows
from refold.cli import options
from refold.cli.execution import exit_status, run_at_terminal
from refold.cli.output import note, print_json, say, to_json
from refold.cli.signals import until_stopped
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text
from refold.runtime.service.results import CheckedRows, results_file, write_results
from refold.runtime.service.submissions import Result
from refold.runtime.service.warm import Pool
from refold.runtime.verifiers.languages import language_of
from refold.runtime.verifiers.pool import checked_limits

_DEFAULT = Limits()


def command(
    file: Path,
    /,
    *candidates: Path,
    require: Annotated[tuple[str, ...], Parameter(consume_multiple=False)] = (),
    project: Path | None = None,
    plain: bool = False,
    out: Path | None = None,
    dafny_options: options.DafnyOptions = (),
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    seconds: options.CheckSeconds = _DEFAULT.seconds,
    megabytes: options.CheckMegabytes = _DEFAULT.megabytes,
    log: Path | None = None,
    json: options.Json = False,
) -> int:
    """Audit a finished file, check candidates against a task, or check a table of proofs.

    The exit status is 0 if every one is solved.

    Examples: `refold check Done.lean`, `refold check Broken.lean first.lean second.lean`,
    `refold check rows.jsonl --out verdicts.jsonl`

    Parameters
    ----------
    file
        A .lean or .dfy file: the task as it fails, or with no candidates a file to audit. Or a table of
        rows (- for standard input) with id, code, and optionally task and required.
    candidates
        Whole files, each an attempt at the task.
    require
        A declaration whose proof may change and must hold; by default all those that fail.
    project
        The Lake project whose imports are used, for a file that does not lie in one, and for rows.
    plain
        Check with the command-line verifier alone, taking no shortcut.
    out
        Write the verdicts to this .jsonl or .json file.
    log
        The event log. Rows are always recorded, by default in refold.duckdb.
    """
    limits = checked_limits(seconds, megabytes)
    if not candidates and not language_of(file):
        log = log or options.DEFAULT_LOG
        job = partial(
            check_rows,
            file,
            out=out,
            require=require,
            project=project,
            plain=plain,
            limits=limits,
            dafny_options=dafny_options,
            log=log,
        )
        checked = run_at_terminal(
            lambda facilities: job(facilities=facilities),
            log,
            workers=workers,
            cluster=cluster,
            again="the same command",
        )
        return report_rows(checked, log, json=json, each=out is None)
    if cluster:
        raise RefoldError("--cluster is for a table of rows.")
    output = results_file(out) if out else None
    texts = [read_text(candidate) for candidate in candidates]
    with Pool(workers) as pool:
        checks = until_stopped(
            lambda: check(
                file,
                *texts,
                require=require,
                project=project,
                plain=plain,
                limits=limits,
                pool=pool,
                dafny_options=dafny_options,
                log=log,
            )
        )
    if checks is None:
        raise KeyboardInterrupt
    names = list(map(str, candidates or [file]))
    results = [
        Result.of(name, each, compared=bool(candidates)) for name, each in zip(names, checks, strict=True)
    ]
    if output:
        write_results(results, output)
    if json:
        print_json(
            [
                {"candidate": result.id, **asdict(result), **asdict(each), "stage": each.stage.name.lower()}
                for result, each in zip(results, checks, strict=True)
            ]
        )
    else:
        _show(results)
    return int(any(each.verdict != "solved" for each in checks))


def report_rows(checked: CheckedRows, log: Path, *, json: bool, each: bool = True) -> int:
    """Print a run's verdicts, and give the exit status."""
    if not checked.outcome.complete:
        return exit_status(checked.outcome, log)
    rows = sum(checked.verdicts.values())
    if json:
        for position, result in enumerate(checked):
            print(",\n" if position else "[", to_json(result), sep="", end="")
        print("]")
    elif each:
        _show(checked)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in checked.verdicts.items())
    (note if json else say)(f"Checked {rows} in run {checked.outcome.run}: {counts}.")
    if checked.not_compared:
        note(f"{checked.not_compared} of {rows} had no task, so no statement was compared for them.")
    if checked.unusable:
        note(f"refold: {checked.unusable} of {rows} could not be checked at all. {checked.first_unusable}")
    return 2 if checked.unusable == rows else int(checked.verdicts.get("solved", 0) < rows)


def _show(results: Iterable[Result]) -> None:
    for result in results:
        axioms = f" (axioms: {', '.join(result.axioms)})" if result.axioms else ""
        say(f"{result.id}: {result.verdict}{axioms}")
        for reason in result.reasons:
            say(f"  {reason}")
        for diagnostic in result.diagnostics:
            goals = [goal for goal in diagnostic.goals if goal not in diagnostic.message]
            said = "\n".join([diagnostic.message, *goals]).replace("\n", "\n    ")
            say(f"  {result.id}:{diagnostic.line}:{diagnostic.column}: {diagnostic.severity}: {said}")
