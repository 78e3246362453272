"""Reading users' files, and writing refold's outputs."""
