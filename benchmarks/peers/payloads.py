"""Event bodies for both sides of the append benchmark: program text, as prompts and replies are."""

import random
import sysconfig
from pathlib import Path


def payloads(count: int, size: int) -> list[str]:
    """Seeded slices of the standard library's top-level modules."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    source = "".join(module.read_text(encoding="ascii", errors="ignore") for module in modules)
    rng = random.Random(0)
    return [source[start : start + size] for start in rng.sample(range(len(source) - size), count)]
