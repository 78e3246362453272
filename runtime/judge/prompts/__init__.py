"""What the sampler and the formalizer are asked. Neither is ever shown the gold."""

from importlib.resources import files
from string import Template

from refold.events.base import digest

_NAMES = ("solver", "formalizer", "core", "mathlib", "statement", "repair")
_TEXTS = {name: files(__package__).joinpath(f"{name}.md").read_text("utf-8").strip() for name in _NAMES}

VERSION = "judge prompts " + digest(*_TEXTS.values())[:12]


def prompt(name: str, **values: str) -> str:
    return Template(_TEXTS[name]).substitute(values)
