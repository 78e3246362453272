"""Help for a model: facts for its prompts, and further candidates derived from its replies at no call."""
