"""Other systems' pools and outcomes, as runs."""
