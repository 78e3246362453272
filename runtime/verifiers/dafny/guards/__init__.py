"""The ways in which Dafny itself proves `false`, and what closes each."""
