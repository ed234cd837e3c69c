"""Settings, from the environment or a `.env` file in the working folder."""

import io
import os
import re
from pathlib import Path
from typing import Literal

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_core import PydanticCustomError

from db.decoding.conventions import Conventions, Decimal
from db.decoding.disk import read_bytes
from db.decoding.encoding import to_utf8
from db.decoding.limits import SETTINGS_BYTES, check_size
from db.errors import InputError


def data_folder() -> Path:
    return user_data_path("rlboard", appauthor=False)


class Settings(BaseModel, frozen=True):
    store: str = Field(
        alias="RLBOARD_STORE", default_factory=lambda: str(data_folder() / "store.db"), repr=False
    )
    paths: str = Field(alias="RLBOARD_PATHS", default="")
    database_url: str | None = Field(alias="DATABASE_URL", default=None, repr=False)
    token: str | None = Field(alias="RLBOARD_TOKEN", default=None, repr=False)
    read_token: str | None = Field(alias="RLBOARD_READ_TOKEN", default=None, repr=False)
    write_token: str | None = Field(alias="RLBOARD_WRITE_TOKEN", default=None, repr=False)
    no_auth: bool = Field(alias="RLBOARD_NO_AUTH", default=False)
    cors_origins: str = Field(alias="RLBOARD_CORS_ORIGINS", default="")
    servers: str = Field(alias="RLBOARD_SERVERS", default="")
    api_base_url: str = Field(alias="API_BASE_URL", default="http://localhost:8080", repr=False)
    api_token: str | None = Field(alias="API_TOKEN", default=None, repr=False)
    webhook_url: str | None = Field(alias="RLBOARD_WEBHOOK_URL", default=None, repr=False)
    public_url: str | None = Field(alias="RLBOARD_PUBLIC_URL", default=None)
    quiet_minutes: float = Field(alias="RLBOARD_QUIET_MINUTES", default=10, gt=0, le=1440)
    keep_tool_content: bool = Field(alias="RLBOARD_KEEP_TOOL_CONTENT", default=False)
    rl_enabled: bool = Field(alias="RL_ENABLED", default=True)
    rl_keywords: str | None = Field(alias="RL_KEYWORDS", default=None)
    rl_reward: Literal["calls", "outcome"] | None = Field(alias="RL_REWARD", default=None)
    decimal: Decimal | None = Field(alias="RLBOARD_DECIMAL", default=None)
    day_first: bool | None = Field(alias="RLBOARD_DAY_FIRST", default=None)
    encoding: str | None = Field(alias="RLBOARD_ENCODING", default=None)
    sheet: str | None = Field(alias="RLBOARD_SHEET", default=None)

    @field_validator("decimal", "rl_reward", mode="before")
    @classmethod
    def _in_any_case(cls, word: object) -> object:
        return word.lower() if isinstance(word, str) else word

    @field_validator("webhook_url", "public_url")
    @classmethod
    def _on_the_web(cls, url: str) -> str:
        if not re.match(r"https?://[^\s/]\S*$", url):
            raise PydanticCustomError(
                "url", "It must be an address that starts with https:// or http://"
            )
        return url

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.decimal, self.day_first, self.encoding, self.sheet)

    @property
    def followed(self) -> list[str]:
        """Separated as in PATH, or by commas where that names no file."""
        parts = [part.strip() for part in self.paths.split(os.pathsep)]
        split = ([part] if Path(part).exists() else part.split(",") for part in parts)
        return [path.strip() for paths in split for path in paths if path.strip()]


def load_settings(env_file: Path = Path(".env")) -> Settings:
    """The environment wins over the file. An empty value is the same as none."""
    values = {name.upper(): value for name, value in _read(env_file).items()} | dict(os.environ)
    given = {name: value.strip() for name, value in values.items() if value and value.strip()}
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        name, cause = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
        where = "the environment" if name in os.environ else env_file
        raise InputError(f"{name} in {where} cannot be used. {cause}.") from None


def _read(env_file: Path) -> dict[str, str | None]:
    if not env_file.is_file():
        return {}
    check_size(env_file, env_file.stat().st_size, SETTINGS_BYTES)
    text = to_utf8(env_file, read_bytes(env_file))[0].decode("utf-8-sig", "replace")
    return dotenv_values(stream=io.StringIO(text, newline=None))
