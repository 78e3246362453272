"""Python's reading of Lean. It is advisory: a wrong guess here can lose a proof, and never passes one."""
