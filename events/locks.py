"""Advisory locks on folders. The kernel drops them when their holder dies."""

import fcntl
import os
from pathlib import Path


class FolderLock:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def __enter__(self) -> "FolderLock":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)


def try_lock(folder: Path, *, shared: bool = False) -> FolderLock | None:
    """The lock, or None if it is held against us. A folder that is gone raises FileNotFoundError."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(descriptor), folder.stat()):
            raise FileNotFoundError(folder)  # its last holder removed it, and another was made
    except OSError as error:
        os.close(descriptor)
        if isinstance(error, BlockingIOError):
            return None
        raise
    return FolderLock(descriptor)
