"""What the sampler and the formalizer are asked. Neither is ever shown the gold."""

from importlib.resources import files
from string import Template

from refold.events.base import digest

_NAMES = ("solver", "formalizer", "core", "mathlib", "statement", "repair")
_BLIND = ("blind", "problem")
_TEXTS = {
    name: files(__package__).joinpath(f"{name}.md").read_text("utf-8").strip() for name in _NAMES + _BLIND
}

VERSION = "judge prompts " + digest(*map(_TEXTS.__getitem__, _NAMES))[:12]
BLIND_VERSION = "answer-blind prompts " + digest(*map(_TEXTS.__getitem__, _BLIND))[:12]


def prompt(name: str, **values: str) -> str:
    return Template(_TEXTS[name]).substitute(values)
