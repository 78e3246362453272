"""Installing conda-forge's Lean into the user's cache."""

import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import rattler

from refold.events.errors import RefoldError


async def install(prefix: Path, version: str, *, show_progress: bool) -> None:
    """The prefix appears whole or not at all, so an interrupted install is simply done again."""
    logging.getLogger("refold").warning(
        "Installing Lean %s into %s: about 780 MB to download.", version, prefix
    )
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        records = await rattler.solve(
            ["conda-forge"], [f"lean4=={version}"], virtual_packages=rattler.VirtualPackage.detect()
        )
        with TemporaryDirectory(dir=prefix.parent, prefix="installing-") as scratch:
            staged = Path(scratch, "lean")
            await rattler.install(
                records,
                staged,
                cache_dir=Path(scratch, "packages"),
                alternative_target_prefix=prefix,
                execute_link_scripts=False,
                show_progress=show_progress,
            )
            if not (prefix / "bin" / "lean").exists():
                shutil.rmtree(prefix, ignore_errors=True)
                staged.rename(prefix)
    except Exception as error:  # rattler's errors have no common base
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise RefoldError(
            f"cannot install Lean {version}: {cause}\nCheck the network and the disk, or use elan."
        ) from None
