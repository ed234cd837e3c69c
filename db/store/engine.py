"""Open the store, and bring it up to this version's layout."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine

from db.errors import StoreError
from db.store.connect import database_url, reading, shown, writable_engine, writing

VERSION_TABLE = "rlboard_version"
_MIGRATION_LOCK = 0x726C_0001


def open_store(address: str) -> Engine:
    engine = writable_engine(database_url(address))
    config = Config(attributes={"version_table": VERSION_TABLE})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    with reading(engine) as connection:
        current = _revision(connection)
    if current is not None and current not in known:
        raise StoreError(
            f"{shown(engine.url)}: a newer rlboard wrote this store (layout {current}). "
            "Upgrade rlboard, or point RLBOARD_STORE at another store."
        )
    if current != known[0]:
        with writing(engine, lock=_MIGRATION_LOCK) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    return engine


def _revision(connection: Connection) -> str | None:
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    return context.get_current_revision()
