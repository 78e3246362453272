"""All that acts: episodes, experiments, models, verifiers, tasks and the judge."""
