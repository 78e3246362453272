"""Installing conda-forge's Lean into the user's cache."""

import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import rattler

from refold.events.errors import RefoldError


async def install(folder: Path, series: str, *, show_progress: bool) -> None:
    """The newest release of a series. It appears whole or not at all, so an interrupted install is redone."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        records = await rattler.solve(
            ["conda-forge"], [f"lean4 {series}.*"], virtual_packages=rattler.VirtualPackage.detect()
        )
        version = next(str(record.version) for record in records if record.name.normalized == "lean4")
        prefix = folder / f"lean-{version}"
        if (prefix / "bin" / "lean").exists():
            return
        notice = "Installing Lean %s into %s: about 780 MB to download."
        logging.getLogger("refold").warning(notice, version, prefix)
        with TemporaryDirectory(dir=folder, prefix="installing-") as scratch:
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
            f"cannot install Lean {series}: {cause}\nCheck the network and the disk, or use elan."
        ) from None
