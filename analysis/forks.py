from refold.analysis.fork_outcomes import *  # noqa: F403
