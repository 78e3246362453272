from pathlib import Path
from typing import Annotated

import anyio
from cyclopts import Parameter
from msgspec.structs import asdict, replace

from refold.cli.options import CheckMegabytes, CheckSeconds, DafnyOptions, Json, Workers
from refold.cli.output import print_json, say
from refold.events.checks import Check, Limits
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text
from refold.runtime.service.candidates import check_candidates
from refold.runtime.tasks.sources import file_task, lake_project
from refold.runtime.verifiers.pool import checked_limits, open_pool

_DEFAULT = Limits()


def command(
    task: Path,
    /,
    *candidates: Path,
    require: Annotated[tuple[str, ...], Parameter(consume_multiple=False)] = (),
    project: Path | None = None,
    plain: bool = False,
    workers: Workers = None,
    seconds: CheckSeconds = _DEFAULT.seconds,
    megabytes: CheckMegabytes = _DEFAULT.megabytes,
    dafny_options: DafnyOptions = (),
    json: Json = False,
) -> int:
    """Check candidates against a task. The exit status is 0 if every one is solved.

    Example: `refold check Broken.lean first.lean second.lean --require le_tri`

    Parameters
    ----------
    task
        The .lean or .dfy file as it fails.
    candidates
        Whole files, each an attempt at it.
    require
        A declaration whose proof may change and must hold; by default all those that fail.
    project
        The Lake project whose imports the task uses, if it does not lie in one.
    plain
        Check with the command-line verifier alone, taking no shortcut.
    """
    if not candidates:
        raise RefoldError("name at least one candidate file after the task.")
    subject = replace(file_task(task, project and lake_project(project)), required=require)
    subject = subject.with_dafny_options(dafny_options)
    texts = [read_text(candidate) for candidate in candidates]
    limits = checked_limits(seconds, megabytes)

    async def work() -> list[Check]:
        async with open_pool(workers) as pool:
            return await check_candidates(subject, texts, pool, limits, plain=plain)

    checks = anyio.run(work)
    if json:
        print_json([_row(path, check) for path, check in zip(candidates, checks, strict=True)])
    else:
        for path, check in zip(candidates, checks, strict=True):
            _show(path, check)
    return int(any(check.verdict != "solved" for check in checks))


def _row(path: Path, check: Check) -> dict[str, object]:
    return {"candidate": str(path), **asdict(check), "stage": check.stage.name.lower()}


def _show(path: Path, check: Check) -> None:
    axioms = f" (axioms: {', '.join(check.axioms)})" if check.axioms else ""
    say(f"{path}: {check.verdict}{axioms}")
    for reason in check.reasons:
        say(f"  {reason}")
    for diagnostic in check.diagnostics:
        goals = [goal for goal in diagnostic.goals if goal not in diagnostic.message]
        said = "\n".join([diagnostic.message, *goals]).replace("\n", "\n    ")
        say(f"  {path}:{diagnostic.line}:{diagnostic.column}: {diagnostic.severity}: {said}")
