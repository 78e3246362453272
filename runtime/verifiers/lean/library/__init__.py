"""A search of what a Lean file's imports declare. No query is ever given to Lean to elaborate."""

from refold.runtime.verifiers.lean.library.constants import Binder, Constant, Deprecation
from refold.runtime.verifiers.lean.library.opening import Libraries, library_if_any, library_of
from refold.runtime.verifiers.lean.library.search import Library
from refold.runtime.verifiers.lean.library.spelling import likeness

__all__ = [
    "Binder",
    "Constant",
    "Deprecation",
    "Libraries",
    "Library",
    "library_if_any",
    "library_of",
    "likeness",
]
