"""Dafny 4.9 and later."""
