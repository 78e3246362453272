"""A run as files: its report, and rows for training."""
