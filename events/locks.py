"""Advisory locks. The kernel drops them when their holder dies."""

import fcntl
import os
import struct
import sys
from pathlib import Path

# A lock of an open file, unlike a lock of a process, outlasts the closing of the file's other descriptors.
_SET_LOCK = getattr(fcntl, "F_OFD_SETLK", fcntl.F_SETLK)


class FolderLock:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def __enter__(self) -> "FolderLock":
        return self

    def __exit__(self, *_: object) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)  # a forked child would keep it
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


def drop_process_lock(file: Path) -> None:
    """Give up the lock that DuckDB took. POSIX drops it when we close any descriptor of the file."""
    os.close(os.open(file, os.O_RDONLY))


class FileLock:
    """A lock that DuckDB respects in every program. Shared, it lets them open the file read-only."""

    def __init__(self, file: Path) -> None:
        self._descriptor = os.open(file, os.O_RDWR)

    def share(self) -> bool:
        return self._set(fcntl.F_RDLCK)

    def exclude_others(self) -> bool:
        return self._set(fcntl.F_WRLCK)

    def close(self) -> None:
        self._set(fcntl.F_UNLCK)
        os.close(self._descriptor)

    def _set(self, kind: int) -> bool:
        if sys.platform == "darwin":
            whole_file = struct.pack("qqihh", 0, 0, 0, kind, os.SEEK_SET)
        else:
            whole_file = struct.pack("hhqqi4x", kind, os.SEEK_SET, 0, 0, 0)
        try:
            fcntl.fcntl(self._descriptor, _SET_LOCK, whole_file)
        except (BlockingIOError, PermissionError):
            return False
        return True
