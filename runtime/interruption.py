"""Why work stops without having failed."""


class Interrupted(Exception):
    """A cap, Ctrl-C, or a model or verifier that cannot be reached. The work resumes later."""


class NeverFits(Interrupted):
    """The model has no room for an episode's first prompts, so the episode has tried nothing."""

    def __init__(self, model: str) -> None:
        super().__init__(
            f"{model} has no room for even the shortest prompt of some task. "
            "Serve it with a longer context, or start again with fewer --output-tokens."
        )
