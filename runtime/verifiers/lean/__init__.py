"""Lean 4: warm workers elaborate candidates, and other processes audit their terms."""

from anyio import CapacityLimiter

from refold.runtime.verifiers.base import Verifier
from refold.runtime.verifiers.languages import Language
from refold.runtime.verifiers.lean.text.syntax import LeanSyntax


def _verifier(slots: CapacityLimiter) -> Verifier:
    from refold.runtime.verifiers.lean.verifier import LeanVerifier

    return LeanVerifier(slots)


LANGUAGE = Language(LeanSyntax(), _verifier)
