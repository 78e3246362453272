from pathlib import Path

from refold.cli.repairs import NO_OPTIONS, FileOptions, work_on_files
from refold.repairing import repair


def command(paths: list[Path], /, *, given: FileOptions = NO_OPTIONS) -> int:
    """Find the proofs that fail or have a `sorry`, repair them, and print a diff that `git apply` takes.

    Example: refold repair MyProject/ --write

    Parameters
    ----------
    paths
        Lean or Dafny files, folders or Lake projects.
    """
    return work_on_files(repair, paths, given)
