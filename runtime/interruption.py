"""Why work stops without having failed."""


class Interrupted(Exception):
    """A cap, Ctrl-C, or a model or verifier that cannot be reached. The work resumes later."""
