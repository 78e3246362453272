"""The built-in formalizer: a faithful translation into core Lean, or none."""

from refold.runtime.judge.builtin.translation import Translation, translate

__all__ = ["Translation", "translate"]
