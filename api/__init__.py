"""refold: verifier-guided work with language models, on a log that you can replay.

What acts, such as `run` or `judge`, blocks here, also in a notebook, and has an async twin in `refold.aio`.
What reads is a method of `Log`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from refold.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # Every command imports this package, so nothing is loaded until it is asked for.
        if name.startswith("_") and name != "__all__":
            raise AttributeError(name)
        if name in ("aio", "public", "analysis", "cli", "events", "projections", "runtime"):
            return import_module(f"refold.{name}")
        return getattr(import_module("refold.public"), name)

    def __dir__() -> list[str]:
        return __getattr__("__all__")
