"""What a model is asked. A prompt is a pure function of its brief, so arms with equal briefs share a call."""

from refold.runtime.episodes.prompts.templates import REPAIR_VERSIONS
from refold.runtime.episodes.prompts.writing import longest_prompt, shrinking_prompts, write_prompt

__all__ = ["REPAIR_VERSIONS", "longest_prompt", "shrinking_prompts", "write_prompt"]
