import sys
from pathlib import Path

from refold.cli import options
from refold.cli.execution import sit
from refold.cli.output import note, print_json, say
from refold.cli.settings import NONE_GIVEN, EpisodeOptions
from refold.runtime.repair.repairing import repair_files
from refold.runtime.repair.results import FileRepair, Repair


def command(
    paths: list[Path],
    /,
    *,
    model: str = "tactics",
    write: bool = False,
    seed: int | None = None,
    controller: str | None = None,
    episodes: EpisodeOptions = NONE_GIVEN,
    workers: options.Workers = None,
    log: options.LogPath = options.DEFAULT_LOG,
    json: options.Json = False,
) -> int:
    """Find the proofs that fail or have a `sorry`, repair them, and print a diff that `git apply` takes.

    Example: refold repair MyProject/ --write

    Parameters
    ----------
    paths
        Lean or Dafny files, folders or Lake projects.
    model
        tactics, bedrock/ID, mantle/ID or openai/ID.
    write
        Also replace the files, once plain lean or dafny has confirmed them.
    seed
        Another seed asks anew, where the same one reuses the replies in the log; 17 by default.
    controller
        As for `refold run`; branchcredit by default.
    """
    settings = {"models": model, "controllers": controller, "seeds": seed} | episodes.settings()
    result = sit(
        lambda facilities: repair_files(paths, log, settings, write=write, facilities=facilities),
        log,
        workers=workers,
        again="the same command; recorded replies are not paid for again",
    )
    if json:
        print_json(result)
    else:
        _print_diff(result.diff)
        _summarise(result)
    return 2 if result.bad_setup else 1 if result.left or result.stopped else 0


def _print_diff(diff: str) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(diff.encode(errors="surrogateescape"))
        sys.stdout.flush()
    elif diff:
        say(diff)


def _summarise(result: Repair) -> None:
    for file in result.files:
        _describe(file)
    if not result.repaired and not result.left:
        note(f"Nothing to repair in {len(result.files)} file{'s' * (len(result.files) > 1)}.")
        return
    note(f"{result.repaired} repaired, {result.left} left (run {result.run}).")
    if result.stopped:
        note("Run the same command to go on; recorded replies are not paid for again.")
    if any(file.diff and not file.written for file in result.files) and Path(result.root) != Path.cwd():
        note(f"The diff applies in {result.root}.")


def _describe(file: FileRepair) -> None:
    for each in file.repaired:
        axioms = ", ".join(each.axioms) or "none"
        note(f"{file.path}:{each.line}: repaired {each.declaration} (axioms: {axioms})")
    for left in file.left:
        place = f"{file.path}:{left.line}" if left.line else file.path
        note(
            f"{place}: left {left.declaration}: {left.reason}"
            if left.declaration
            else f"{place}: {left.reason}"
        )
    if file.written:
        note(f"{file.path}: written")
