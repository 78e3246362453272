from refold.projections.selective import *  # noqa: F403
