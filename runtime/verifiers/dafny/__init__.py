"""Dafny: its reader, its integrity contract and its verifier."""

from refold.runtime.verifiers.dafny.syntax import DafnySyntax
from refold.runtime.verifiers.dafny.verifier import DafnyVerifier
from refold.runtime.verifiers.languages import Language

LANGUAGE = Language(syntax=DafnySyntax(), verifier=DafnyVerifier)
