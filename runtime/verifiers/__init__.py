"""Native verifiers and the pool that runs them."""
