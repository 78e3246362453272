"""Who may use the server. A web page in the user's browser can reach loopback too, so headers are checked."""

import hmac
import ipaddress
import socket
from collections.abc import Iterable

from aiohttp import web

from refold.events.errors import RefoldError

KEY_VARIABLE = "LEAN_SERVER_API_KEY"  # which Kimina's client reads too


class Access:
    def __init__(self, host: str, key: str | None, names: Iterable[str] = ()) -> None:
        """`names` are those by which clients reach this machine, beyond its own."""
        if not key and not _is_loopback(host):
            raise RefoldError(f"other machines could reach {host!r}, so a key is needed. Set {KEY_VARIABLE}.")
        own = () if _is_loopback(host) else (socket.gethostname(), socket.getfqdn())
        self._names = {name.lower() for name in (host, *own, *names)}
        self._key = key

    def foreign_header(self, request: web.Request) -> str | None:
        """Why the request seems to be meant for another server, or to come from another site."""
        try:
            name = (request.url.host or "").lower()
        except ValueError:
            return "the Host header is not a host's name."
        address = request.get_extra_info("sockname", ("",))[0]
        if not _is_loopback(name) and name != address and name not in self._names:
            return f"the Host {name!r} is not this server's. Start it with --allow-host if it is."
        if request.headers.get("Origin", own := f"http://{request.host}") != own:
            return "requests from web pages of another origin are refused."
        return None

    def has_key(self, request: web.Request) -> bool:
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return not self._key or hmac.compare_digest(_encoded(given), _encoded(self._key))


def _encoded(key: str) -> bytes:
    return key.strip().encode(errors="surrogateescape")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
