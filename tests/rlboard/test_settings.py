import pytest

from db.errors import InputError
from db.store.connect import database_url, shown
from rlboard.engine.settings import load_settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_env_file_reads_the_same_in_any_encoding(tmp_path, encoding):
    (tmp_path / ".env").write_bytes(
        "RLBOARD_PATHS=é.csv:b\r\nRL_ENABLED=false\r\n".encode(encoding)
    )
    settings = load_settings(tmp_path / ".env")
    assert (settings.followed, settings.rl_enabled) == (["é.csv", "b"], False)


def test_the_environment_wins_over_the_file(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("RLBOARD_PATHS=file")
    monkeypatch.setenv("RLBOARD_PATHS", "environment")
    assert load_settings(tmp_path / ".env").followed == ["environment"]


def test_a_bad_value_names_its_setting_and_file(tmp_path):
    (tmp_path / ".env").write_text("RL_ENABLED=perhaps")
    with pytest.raises(InputError, match=r"RL_ENABLED in .*\.env"):
        load_settings(tmp_path / ".env")


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+asyncpg"])
def test_postgres_addresses_use_the_installed_driver_and_hide_passwords(scheme):
    url = database_url(f"{scheme}://user:secret@localhost/name?password=secret")
    assert url.drivername == "postgresql+psycopg2"
    assert "secret" not in shown(url)
