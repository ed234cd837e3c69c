"""What the operator has allowed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from db.errors import InputError
from db.readers.files import absolute
from rlboard.access.tokens import Rights, Tokens
from rlboard.settings import Settings, data_folder
from rlboard.sources.remote import checked_url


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
