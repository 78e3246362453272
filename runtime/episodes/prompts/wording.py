"""The texts of the built-in prompt. A line `## name` starts a section of one."""

import re
from functools import cache
from importlib.resources import files
from typing import get_args

from refold.events.base import digest
from refold.events.repair import Strategy

_FILES = [
    "system",
    "prompt",
    "angles",
    *(f"languages/{name}" for name in ("lean", "dafny", "other")),
    *(f"strategies/{name}" for name in get_args(Strategy)),
]
TEXTS = {name: files(__package__).joinpath(f"{name}.md").read_text("utf-8").strip() for name in _FILES}
# What every run with repair episodes records and compares.
REPAIR_VERSIONS = {"prompts": digest(*TEXTS.values())}


@cache
def sections(file: str) -> dict[str, str]:
    _, *parts = re.split(r"^## (.+)\n", TEXTS[file], flags=re.MULTILINE)
    return {name: text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True)}


@cache
def wording(language: str) -> dict[str, str]:
    """A language's `title`, its `rules`, and what starts a `comment`."""
    file = f"languages/{language}"
    return {"title": language} | sections(file if file in TEXTS else "languages/other")
