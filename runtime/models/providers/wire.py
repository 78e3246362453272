"""What the hosted routes share: their settings, and what an HTTP error means."""

import os
import re
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from refold.events.errors import RefoldError
from refold.runtime.models.base import (
    ModelUnusable,
    PromptTooLong,
    Reply,
    Request,
    RequestRejected,
    TransientError,
)

CONNECT_SECONDS = 10.0
KEEP_ALIVE_SECONDS = 60
LONGEST_RETRY_AFTER_SECONDS = 1e6

_TOO_LONG = re.compile(
    r"(?:prompt|input) is too long|context[ _](?:length|window|size|limit)|too many (?:input|total text)"
    r"|maximum (?:model|prompt) length|input token count|input tokens? exceed|string_(?:too_long|above_max)",
    re.IGNORECASE,
)
_WINDOW = re.compile(r"maximum context length is (\d{1,12})")
_FLAGGED = re.compile(r"flagged|content_filter|content[_ ]policy|usage policy", re.IGNORECASE)
_OUT_OF_CREDIT = re.compile(r"insufficient_quota|billing_hard_limit")
_OUTPUT_LIMIT = re.compile(
    r"max_?(?:completion_|output_)?tokens|(?:maximum|output) tokens|in the completion", re.IGNORECASE
)


@dataclass(frozen=True)
class Advice:
    """The settings that a user of one route should look at."""

    credentials: str
    address: str


@dataclass
class Rejection(Exception):
    """The server answered with an error."""

    status: int
    message: str
    retry_after: str | None = None

    def as_reply(self, request: Request, advice: Advice) -> Reply:
        """A moderation filter's refusal is an outcome. Any other error is raised as what it means."""
        if self.status in (400, 403) and _FLAGGED.search(self.message):
            return Reply("", "refused", provider_stop=f"HTTP {self.status}")
        raise self._meaning(request, advice)

    def _meaning(self, request: Request, advice: Advice) -> Exception:
        status, message = self.status, self.message
        said = f"HTTP {status}: {message}"
        if status == 402 or _OUT_OF_CREDIT.search(message):
            return ModelUnusable(f"the account is out of credit. {said}")
        if status in (408, 409, 424, 425, 429) or status >= 500:
            return TransientError(
                said,
                throttled=status in (429, 529),
                retry_after=_seconds(self.retry_after),
                maybe_billed=status in (408, 504, 524),
            )
        if status in (401, 403, 407):
            return ModelUnusable(f"access was refused; check {advice.credentials}. {said}")
        if (status == 413 or _TOO_LONG.search(message)) and not _no_prompt_fits(message, request):
            return PromptTooLong(said)
        if _OUTPUT_LIMIT.search(message):
            return ModelUnusable(f"the reply limit was rejected; check --output-tokens. {said}")
        if re.search(r"temperature|top_?p\b", message, re.IGNORECASE):
            return ModelUnusable(f"a parameter was rejected; leave out --temperature and --top-p. {said}")
        kind = RequestRejected if status in (400, 422) else ModelUnusable
        return kind(f"the request was rejected; check the model's id and {advice.address}. {said}")


def _no_prompt_fits(message: str, request: Request) -> bool:
    """Whether the server counts the reply's limit against a context window that it fills by itself."""
    window = _WINDOW.search(message)
    return bool(window and int(window[1]) <= request.sampling.max_tokens and _OUTPUT_LIMIT.search(message))


def keep_alive(connection: socket.socket) -> None:
    """A model can think for longer than a NAT gateway remembers a silent connection."""
    idle = getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE", 0)  # Linux, or macOS
    with suppress(OSError):  # the server has already closed it, which the call will find
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection.setsockopt(socket.IPPROTO_TCP, idle, KEEP_ALIVE_SECONDS)


def unreachable(url: str, cause: object, advice: Advice) -> TransientError:
    return TransientError(f"cannot connect to {url} (check {advice.address}): {cause}")


def reply_lost(cause: object) -> TransientError:
    return TransientError(f"the connection was lost before the reply was whole: {cause}", maybe_billed=True)


def not_a_reply(body: str, advice: Advice) -> TransientError:
    """A page is a proxy's doing. JSON that cannot be read may be a model's, and so may be billed."""
    message = f"the answer is not a model's reply (check {advice.address}): {body or 'empty'}"
    return TransientError(message, maybe_billed=body.lstrip().startswith("{"))


def address(name: str, given: str | None, variable: str) -> str | None:
    """A model's own base URL, or else the environment's."""
    url = (given or os.environ.get(variable, "")).strip().rstrip("/")
    if not url:
        return None
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    raise RefoldError(f"{name}: {'base_url' if given else variable} is not like https://host:port/path.")


def key_from(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise RefoldError(f"{variable} holds a line break or a character that no key has. Set it again.")
    return key or None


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
