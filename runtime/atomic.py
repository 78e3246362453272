"""Replacing a file in one step, so that a crash leaves the old one or the new one."""

import os
import shutil
from pathlib import Path
from uuid import uuid4

from refold.events.errors import RefoldError


def replace_file(path: Path, content: bytes) -> None:
    """The file keeps its mode, and a symbolic link stays a link to it."""
    target = path.resolve()
    draft = target.with_name(f".refold-{uuid4().hex}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise RefoldError(f"{path}: not a regular file.")
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise RefoldError(f"{path}: cannot be written: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()
