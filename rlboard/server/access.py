"""Who may do what: tokens and their rights, and what a shared server may reach."""

import hashlib
import hmac
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Flag, auto
from pathlib import Path
from secrets import token_hex

from db.errors import InputError
from db.readers.files import absolute
from rlboard.engine.settings import Settings, data_folder
from rlboard.server.paths import checked_url

SESSION_SECONDS = 14 * 86_400
#: Guessing is slowed but never refused, as behind a proxy one guesser could lock everyone out.
SHORTEST_SAFE = 16
_MOST_ADDRESSES, _FORGOTTEN_SECONDS = 10_000, 900
#: By the count of wrong tokens. Another rlboard waits four seconds for an answer.
_DELAY_SECONDS = (0, 0, 0, 0.5, 1, 2, 3)
#: The guard sets it on every request, whatever the client sent, for pages to read.
RIGHTS_HEADER = "x-rlboard-rights"
SIGN_OUT_FORM = """<form method="post">
<button class="rlboard-sign-out" name="sign-out" value="yes">Sign out</button></form>"""


class Rights(Flag):
    NONE = 0
    READ = auto()
    WRITE = auto()
    ALL = READ | WRITE


@dataclass(frozen=True)
class Tokens:
    """Nothing is stored for a sign-in, so any replica accepts it, and a new token ends them all."""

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
        session = f"{int(time.time()) + SESSION_SECONDS}.{token_hex(8)}"
        return f"{session}.{_sign(token, session)}"

    def rights_of_cookie(self, cookie: str) -> Rights:
        session, _, signature = cookie.rpartition(".")
        expires = session.partition(".")[0]
        granted = Rights.NONE
        if expires.isascii() and expires.isdigit() and time.time() < float(expires):
            for rights, secret in self.secrets.items():
                if _same(signature, _sign(secret, session)):
                    granted |= rights
        with suppress(OSError):
            if granted and _signed_out(cookie).exists():
                return Rights.NONE
        return granted

    def sign_out(self, cookie: str) -> None:
        """End a cookie and all its copies. Raises `OSError` if that cannot be recorded."""
        if self.rights_of_cookie(cookie):
            mark = _signed_out(cookie)
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
            for other in mark.parent.iterdir():
                with suppress(OSError):
                    if time.time() - other.stat().st_mtime > SESSION_SECONDS:
                        other.unlink()


def _signed_out(cookie: str) -> Path:
    """A file, since the guard looks for it at every request, even while the store is away."""
    return data_folder() / "signed-out" / hashlib.sha256(cookie.encode()).hexdigest()


class Attempts:
    """How long each address waits for the answer to a token, after it has sent wrong ones."""

    def __init__(self) -> None:
        #: By address, the count of wrong tokens and the time of the last, oldest first.
        self._wrong: dict[str, tuple[int, float]] = {}
        self._accepted: set[tuple[str, Rights]] = set()

    def delay(self, address: str, rights: Rights) -> float:
        """A right token waits too, once. Otherwise a guesser could hang up on every wait."""
        if (address, rights) in self._accepted:
            return 0
        now = time.monotonic()
        count, last = self._wrong.get(address, (0, now))
        count = count if now - last < _FORGOTTEN_SECONDS else 0
        if rights:
            self._accepted.add((address, rights))
        else:
            self._wrong.pop(address, None)
            self._wrong[address] = (count + 1, now)
            if len(self._wrong) > _MOST_ADDRESSES:
                del self._wrong[next(iter(self._wrong))]
        return _DELAY_SECONDS[min(count, len(_DELAY_SECONDS) - 1)]


def _sign(secret: str, message: str) -> str:
    return hmac.new(secret.encode(), f"rlboard {message}".encode(), hashlib.sha256).hexdigest()


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


@dataclass(frozen=True)
class Access:
    tokens: Tokens
    #: The operator has opted out: with no token set, anyone who can connect gets in.
    open_to_all: bool
    paths: tuple[Path, ...]
    servers: tuple[str, ...]
    origins: tuple[str, ...]

    @classmethod
    def of(cls, settings: Settings, paths: Sequence[str], open_to_all: bool) -> "Access":
        secrets = {
            Rights.ALL: settings.token,
            Rights.READ: settings.read_token,
            Rights.WRITE: settings.write_token,
        }
        servers = (settings.api_base_url, *settings.servers.replace(",", " ").split())
        return cls(
            Tokens({rights: secret for rights, secret in secrets.items() if secret}),
            open_to_all or settings.no_auth,
            (*map(absolute, (*paths, *settings.followed)), data_folder() / "uploads"),
            tuple(dict.fromkeys(map(checked_url, servers))),
            tuple(origin.rstrip("/") for origin in settings.cors_origins.replace(",", " ").split()),
        )

    @property
    def is_shared(self) -> bool:
        """Viewers may be others than the operator, whose files and network are not theirs."""
        return bool(self.tokens) or self.open_to_all

    def may_read(self, path: Path) -> bool:
        if not self.is_shared:
            return True
        real = path.resolve()
        return any(real.is_relative_to(root.resolve()) for root in self.paths)

    def check_server(self, url: str) -> None:
        if self.is_shared and url.rstrip("/") not in self.servers:
            raise InputError(
                "This shared server only reads the addresses that its operator listed in "
                "API_BASE_URL or RLBOARD_SERVERS."
            )
