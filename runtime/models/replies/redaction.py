"""Keeping keys out of whatever is recorded or printed, even when a server echoes them."""

import os
import re
from base64 import b64encode
from urllib.parse import unquote

HIDDEN = "[hidden]"
ERROR_CHARS = 600
SHORTEST_IN_ERRORS = 6
SHORTEST_IN_REPLIES = 16  # a local server's key is often a plain word, which a proof may hold too

_SECRET_NAME = re.compile(r"(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)(?:_ID|_BEDROCK)?$", re.IGNORECASE)
_USER_INFO = re.compile(r"://([^/\s]+)@")
_IN_QUERY = re.compile(r"[?&][\w-]*(?:key|token|secret|password|sig)=([^&\s]+)", re.IGNORECASE)
_SIGNED_TOKEN = re.compile(r"bedrock-api-key-[\w+/=]{16,}")  # made from AWS credentials, so in no variable
_KEY_SHAPES = re.compile(
    r"""(?<=://)[^/\s]+(?=@)
      | (?<=\?)[\w-]+=[^\s'"]+
      | (?<=[Bb]earer\ )[\w.~+/=-]{12,} | (?<=Basic\ )[\w+/=]{12,}
      | (?<=(?i:security-token))['"]?[:=]\ ?['"]?[^\s'"]+ | (?<=Signature=)\w+
      | \b(?:sk-|bedrock-api-key-|ABSK|AKIA|ASIA)[\w*+/=-]{8,}""",
    re.VERBOSE,
)


class Redactor:
    """Hides the secrets that the environment holds, and in errors whatever is shaped like one."""

    def __init__(self) -> None:
        secrets = sorted(_secrets_in_environment(), key=len, reverse=True)
        self._in_errors = [secret for secret in secrets if len(secret) >= SHORTEST_IN_ERRORS]
        self._in_replies = [secret for secret in secrets if len(secret) >= SHORTEST_IN_REPLIES]

    def reply(self, text: str) -> str:
        return _SIGNED_TOKEN.sub(HIDDEN, _hide(text, self._in_replies))

    def error(self, text: str) -> str:
        """One short, printable line."""
        head = _hide(text, self._in_errors)[: 10 * ERROR_CHARS]
        words = _KEY_SHAPES.sub(HIDDEN, head).split()
        line = "".join(char if char.isprintable() else "?" for char in " ".join(words))
        return line if len(line) <= ERROR_CHARS else line[:ERROR_CHARS] + "…"


def _hide(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return text


def _secrets_in_environment() -> set[str]:
    secrets = set()
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            secrets.add(value.strip())
        secrets.update(_IN_QUERY.findall(value))
        if user_info := _USER_INFO.search(value):
            login = unquote(user_info[1])
            basic = b64encode(login.encode(errors="replace")).decode()
            secrets |= {user_info[1], login.rpartition(":")[2], basic}
    return secrets
