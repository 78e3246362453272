"""Statistics, answer equivalence, certificates, the learned value and the report."""
