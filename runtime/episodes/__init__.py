"""The repair loop: prompts, proposals, checked candidates and commitments."""
