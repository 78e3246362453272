"""What the hosted routes share: their settings, their connections, and how those fail."""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from refold.events.errors import RefoldError
from refold.runtime.models.base import TransientError

CONNECT_SECONDS = 10.0
KEEP_ALIVE_SECONDS = 60


@dataclass(frozen=True)
class Advice:
    """The settings that a user of one route should look at."""

    credentials: str
    address: str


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
