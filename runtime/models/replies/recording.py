"""Making a reply fit to record, so that what an episode reads is what the log holds."""

from typing import get_args

from refold.events.runs import StopReason
from refold.runtime.models.base import ModelUnusable, Reply
from refold.runtime.models.replies.redaction import Redactor

REPLY_CHARS = 1_000_000  # a longer reply is cut, and counts as truncated
MOST_TOKENS = 2**31

_STOP_REASONS = get_args(StopReason)


def storable(reply: object, redactor: Redactor) -> Reply:
    if not isinstance(reply, Reply) or not isinstance(reply.text, str):
        raise ModelUnusable("its complete() must return a Reply whose text is a string")
    if reply.stop not in _STOP_REASONS:
        raise ModelUnusable(f"a Reply's stop must be one of {', '.join(_STOP_REASONS)}, not {reply.stop!r}")
    return Reply(
        _text(reply.text, redactor),
        "length" if len(reply.text) > REPLY_CHARS else reply.stop,
        _count(reply.input_tokens),
        _count(reply.output_tokens),
        _text(reply.reasoning, redactor),
        _text(reply.provider_stop, redactor),
        _count(reply.cache_read_tokens),
        _count(reply.cache_write_tokens),
    )


def _text(text: str, redactor: Redactor) -> str:
    """Without keys, lone surrogates or excess."""
    return redactor.reply(text)[:REPLY_CHARS].encode(errors="replace").decode() if text else ""


def _count(tokens: int) -> int:
    return int(tokens) if 0 < tokens < MOST_TOKENS else 0
