"""Dafny 2.3 omits some checks, and so can prove `false`. What it accepts is checked again with them."""
