"""What differs between Dafny's releases: the command line, the log and the server."""

from refold.runtime.verifiers.dafny.backends.base import Backend
from refold.runtime.verifiers.dafny.toolchain import Toolchain


def backend_for(toolchain: Toolchain) -> Backend:
    if toolchain.legacy:
        from refold.runtime.verifiers.dafny.backends.dafny2.backend import Dafny2

        return Dafny2(toolchain)
    from refold.runtime.verifiers.dafny.backends.dafny4.backend import Dafny4

    return Dafny4(toolchain)
