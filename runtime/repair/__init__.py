"""`refold repair`: from broken files to a small, verified diff."""
