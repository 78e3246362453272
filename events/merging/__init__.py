"""Several logs as one. Runs that are shards of one experiment become one run."""
