"""Starting, resuming and ending any kind of run."""
