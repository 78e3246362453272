"""What a model is asked. A prompt is a pure function of its brief, so arms with equal briefs share a call."""

from refold.runtime.episodes.prompts.base import Prompt, Prompter, Sizes
from refold.runtime.episodes.prompts.wording import REPAIR_VERSIONS
from refold.runtime.episodes.prompts.writing import BuiltInPrompter, longest_prompt

__all__ = ["REPAIR_VERSIONS", "BuiltInPrompter", "Prompt", "Prompter", "Sizes", "longest_prompt"]
