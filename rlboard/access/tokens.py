"""Tokens, and the signed cookie that a browser trades one for."""

import hashlib
import hmac
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Flag, auto

SESSION_SECONDS = 14 * 86_400
#: Attempts are not limited, as behind a proxy that would let one guesser lock everyone out.
SHORTEST_SAFE = 16


class Rights(Flag):
    NONE = 0
    READ = auto()
    WRITE = auto()
    ALL = READ | WRITE


@dataclass(frozen=True)
class Tokens:
    """Nothing is stored for a session, so any replica accepts it, and a new token ends them all."""

    secrets: Mapping[Rights, str] = field(repr=False)

    def __bool__(self) -> bool:
        return bool(self.secrets)

    @property
    def can_be_guessed(self) -> bool:
        return any(len(secret) < SHORTEST_SAFE for secret in self.secrets.values())

    @property
    def cookie_name(self) -> str:
        """Browsers share cookies between ports, so servers with other tokens use other names."""
        return f"rlboard_{_sign(' '.join(sorted(self.secrets.values())), 'cookie name')[:2]}"

    def rights_of_token(self, token: str) -> Rights:
        granted = Rights.NONE
        for rights, secret in self.secrets.items():
            if _same(token, secret):
                granted |= rights
        return granted

    def cookie_for(self, token: str) -> str:
        expires = str(int(time.time()) + SESSION_SECONDS)
        return f"{expires}.{_sign(token, expires)}"

    def rights_of_cookie(self, cookie: str) -> Rights:
        expires, _, signature = cookie.partition(".")
        granted = Rights.NONE
        if expires.isascii() and expires.isdigit() and time.time() < float(expires):
            for rights, secret in self.secrets.items():
                if _same(signature, _sign(secret, expires)):
                    granted |= rights
        return granted


def _sign(secret: str, message: str) -> str:
    return hmac.new(secret.encode(), f"rlboard {message}".encode(), hashlib.sha256).hexdigest()


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
