"""refold: verifier-guided work with language models, on a replayable log."""
