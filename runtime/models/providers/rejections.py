"""What a provider's error means. Providers disagree about statuses, so the words are read first."""

import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from refold.runtime.models.base import (
    ModelUnusable,
    PromptTooLong,
    Reply,
    ReplyLimitRejected,
    Request,
    RequestRejected,
    TransientError,
)
from refold.runtime.models.limits import room_for_reply
from refold.runtime.models.providers.wire import Advice

LONGEST_RETRY_AFTER_SECONDS = 1e6
LEAST_REPLY_TOKENS = 2_048


def _words(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


_TOO_LONG = _words(
    r"(?:prompt|input) is too long|context[ _](?:length|window|size|limit)|too many (?:input|total text)",
    r"maximum (?:model|prompt) length|input token count|input tokens? exceed|string_(?:too_long|above_max)",
)
_OVER_THE_QUOTA = _words(r"request too large for")  # more than a whole minute's tokens: waiting cannot help
_WINDOW = _words(r"(?:maximum context length is|\(TPM\): Limit|> ?(?=\d+, decrease input)) ?(\d{1,12})")
_CUT = _words(r"could not finish the message because")
_FLAGGED = _words(r"flagged|content_filter|content[_ ]policy|usage policy")
_OUT_OF_CREDIT = _words(
    r"insufficient[_ ](?:quota|balance|credits?|funds)|billing[_ ]hard[_ ]limit",
    r"credit balance is too low|reached your specified (?:\w+ )?API usage limits",
)
_BAD_KEY = _words(
    r"(?:incorrect|invalid|valid)[_ ](?:x-)?api[_ -]?key|api[_ ]key[_ ](?:is )?(?:not valid|invalid|expired)"
)
_OUTPUT_LIMIT = _words(r"max_?(?:completion_|output_)?tokens|(?:maximum|output) tokens|in the completion")
_REASONING = _words(r"reasoning|thinking|effort")
_DECODING = _words(r"temperature|top_?p\b")
_NUMBER = re.compile(r"(?<![\w.-])\d{4,9}(?![\w-])")

# Errors that arrive with status 200 may name their kind and give no number.
_STATUS_OF = {
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
    "invalid_request_error": 400,
    "validationException": 400,
    "invalid_api_key": 401,
    "authentication_error": 401,
    "insufficient_quota": 402,
    "billing_error": 402,
    "permission_error": 403,
    "model_not_found": 404,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "throttlingException": 429,
    "overloaded_error": 529,
}


@dataclass
class Rejection(Exception):
    """The server answered with an error."""

    status: int
    message: str
    retry_after: str | None = None
    midway: bool = False  # the reply had begun, so it may be billed

    def as_reply(self, request: Request, advice: Advice) -> Reply:
        """A filter's refusal and a reply cut by its limit are outcomes. Any other error is raised."""
        if self.status == 400 and _CUT.search(self.message):
            return Reply("", "length", provider_stop="HTTP 400")
        if self.status in (400, 403) and _FLAGGED.search(self.message):
            return Reply("", "refused", provider_stop=f"HTTP {self.status}")
        raise self._meaning(request, advice)

    def _meaning(self, request: Request, advice: Advice) -> Exception:
        status, message, limit = self.status, self.message, request.sampling.reply_tokens
        said = f"HTTP {status}: {message}"
        if status == 402 or _OUT_OF_CREDIT.search(message):
            return ModelUnusable(f"the account is out of credit. {said}")
        over_the_quota = status == 429 and _OVER_THE_QUOTA.search(message)
        if (status in (408, 409, 424, 425, 429) or status >= 500) and not over_the_quota:
            return TransientError(
                said,
                throttled=status in (429, 529),
                retry_after=_seconds(self.retry_after),
                maybe_billed=self.midway or status in (408, 504, 524),
            )
        if status in (401, 403, 407) or _BAD_KEY.search(message):
            return ModelUnusable(f"access was refused; check {advice.credentials}. {said}")
        limit_rejected = f"the reply limit was rejected; check --output-tokens. {said}"
        if status == 413 or over_the_quota or _TOO_LONG.search(message):
            window = int(named[1]) if (named := _WINDOW.search(message)) else None
            fits = window and room_for_reply(window)
            if window and window <= limit and _OUTPUT_LIMIT.search(message):  # no prompt could fit beside it
                return ReplyLimitRejected(limit_rejected, fits)
            return PromptTooLong(said, fits)
        if _DECODING.search(message):
            return ModelUnusable(f"a parameter was rejected; leave out --temperature and --top-p. {said}")
        if _REASONING.search(message) and request.sampling.reasons and not _OUTPUT_LIMIT.search(message):
            return ModelUnusable(
                f"a parameter was rejected; check --reasoning-effort and --thinking-tokens. {said}"
            )
        if _OUTPUT_LIMIT.search(message):
            return ReplyLimitRejected(limit_rejected, _lower_limit(message, request))
        kind = RequestRejected if status in (400, 422) else ModelUnusable
        extra = ", `extra`" * bool(request.sampling.extra)
        return kind(f"the request was rejected; check the model's id{extra} and {advice.address}. {said}")


def _lower_limit(message: str, request: Request) -> int | None:
    """The limit that the server names, or else half of the one that it turned down."""
    sent = request.sampling.reply_tokens
    named = [number for number in map(int, _NUMBER.findall(message.replace(",", ""))) if number < sent]
    lower = max(named, default=sent // 2)
    return lower if lower >= LEAST_REPLY_TOKENS else None


def rejection_in(error: object, *, midway: bool = False) -> Rejection:
    """An error that came in the body of a response with status 200."""
    kinds = [str(error.get(key)) for key in ("code", "type")] if isinstance(error, dict) else []
    statuses = (int(kind) if len(kind) == 3 and kind.isdecimal() else _STATUS_OF.get(kind) for kind in kinds)
    return Rejection(next(filter(None, statuses), 502), message_in(error), midway=midway)


def message_in(error: object) -> str:
    if isinstance(error, dict) and error.get("error"):
        return message_in(error["error"])
    if isinstance(error, dict) and isinstance(message := error.get("message"), str):
        metadata = error.get("metadata")  # where OpenRouter puts the provider's own words
        details = (error.get("code"), metadata.get("raw") if isinstance(metadata, dict) else None)
        return " ".join([message, *(f"({detail})" for detail in details if isinstance(detail, str))])
    return str(error or "no message")


def _seconds(retry_after: str | None) -> float | None:
    """The header holds a number of seconds or a date."""
    if not retry_after:
        return None
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return min(seconds, LONGEST_RETRY_AFTER_SECONDS) if seconds > 0 else None
