from pathlib import Path

from refold.cli.repairs import NO_OPTIONS, FileOptions, work_on_files
from refold.repairing import upgrade


def command(paths: list[Path], /, *, given: FileOptions = NO_OPTIONS) -> int:
    """Mend a Lean project after a toolchain or dependency bump, and print a diff that `git apply` takes.

    It mends imports, names and arguments wherever they stand, and then repairs the proofs that are left.
    Each edit outside a proof is listed apart, for review.

    Example: refold upgrade MyProject/ --write

    Parameters
    ----------
    paths
        Lean files, folders or Lake projects.
    """
    return work_on_files(upgrade, paths, given)
