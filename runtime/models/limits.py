"""How long a reply may be when the user has not said, and how much of a file then fits beside it."""

from refold.events.runs import USUAL_REPLY_TOKENS, ModelOptions, Sampling
from refold.runtime.models.prices import listing_of

REASONING_REPLY_TOKENS = 32_000
PROMPT_TOKENS = 8_192  # of a window, what is kept for the prompt
CHARS_PER_TOKEN = 2  # low, because formal text is dense in symbols
SMALLEST_CONTEXT_CHARS = 1_500


def reply_limit(model: str, options: ModelOptions, sampling: Sampling) -> int:
    """The user's limit, or else room to reason for a model that is listed or is asked to reason."""
    if sampling.max_tokens:
        return sampling.max_tokens
    wanted = max(REASONING_REPLY_TOKENS, (sampling.thinking_tokens or 0) + USUAL_REPLY_TOKENS)
    if listing := listing_of(model, options):
        return min(wanted, room_for_reply(listing.context_window)) if listing.context_window else wanted
    return wanted if sampling.reasons else USUAL_REPLY_TOKENS


def room_for_reply(window: int) -> int:
    return window - min(window // 2, PROMPT_TOKENS)


def fit_context(model: str, options: ModelOptions, sampling: Sampling, context_chars: int) -> int:
    """`context_chars`, lowered so that the file takes at most half of what the model is known to read."""
    listing = listing_of(model, options)
    if listing is None or listing.context_window is None:
        return context_chars
    room = (listing.context_window - reply_limit(model, options, sampling)) * CHARS_PER_TOKEN
    return min(context_chars, max(room // 2, SMALLEST_CONTEXT_CHARS))
