"""Dafny 2.3, which Debian packages. It omits some checks, so what it accepts is checked again with them."""
