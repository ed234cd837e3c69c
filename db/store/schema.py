"""The store's tables. A change here needs a migration; a test compares the two."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

metadata = MetaData()

projects = Table(
    "rlboard_projects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("origin", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    #: The version of the readers that last recognised its stored tables.
    Column("readers", Text, nullable=False, server_default=""),
    sqlite_autoincrement=True,
)


def _project_id(**options: Any) -> Column[int]:
    """The rows of a project are deleted with it."""
    owner = ForeignKey(projects.c.id, ondelete="CASCADE")
    return Column("project_id", owner, nullable=False, **options)


paths = Table(
    "rlboard_paths",
    metadata,
    Column("id", Integer, primary_key=True),
    _project_id(),
    Column("path", Text, nullable=False),
    UniqueConstraint("project_id", "path"),
)

files = Table(
    "rlboard_files",
    metadata,
    Column("id", Integer, primary_key=True),
    _project_id(),
    Column("path", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("format", Text),
    Column("home", Text),
    Column("label", Text),
    Column("mapping", JSON(none_as_null=True)),
    Column("generation", Integer, nullable=False),
    Column("first_generation", Integer, nullable=False),
    Column("modified", Double, nullable=False),
    Column("progress", JSON, nullable=False),
    Column("error", Text),
    Column("passed_over", Boolean, nullable=False),
    Column("gone", Boolean, nullable=False),
    Column("alias", Text),
    Column("removed", Boolean, nullable=False, server_default=false()),
    Column("known_as", JSON(none_as_null=True)),
    Column("moved_from", Text),
    UniqueConstraint("project_id", "path"),
    sqlite_autoincrement=True,
)

chunks = Table(
    "rlboard_chunks",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("file_id", ForeignKey(files.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("generation", Integer, nullable=False),
    Column("is_tail", Boolean, nullable=False),
    Column("records", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

#: It can be emptied at any time. See `db.store.derived`.
derived = Table(
    "rlboard_derived",
    metadata,
    Column("file_id", ForeignKey(files.c.id, ondelete="CASCADE"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("checksum", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

#: The idempotency keys of posted batches, and the hashes of uploads.
batches = Table(
    "rlboard_batches",
    metadata,
    _project_id(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("received", Double, nullable=False),
    sqlite_with_rowid=False,
)

#: Each time that a finding opened.
openings = Table(
    "rlboard_openings",
    metadata,
    Column("id", Integer, primary_key=True),
    _project_id(index=True),
    Column("key", Text, nullable=False),
    Column("finding", JSON, nullable=False),
    Column("opened", Double, nullable=False),
    Column("resolved", Double),
    Column("announced", Boolean, nullable=False),
    Column("claimed_until", Double, nullable=False),
    sqlite_autoincrement=True,
)

mutes = Table(
    "rlboard_mutes",
    metadata,
    _project_id(primary_key=True),
    Column("key", Text, primary_key=True),
)

#: The names that layout 0004 made the keys of findings from. A project has rows here, if only a
#: blank one, until `rlboard.kinds.project.old_keys` has given its history today's keys.
old_names = Table(
    "rlboard_legacy_names",
    metadata,
    _project_id(primary_key=True),
    Column("source", Text, primary_key=True),
    Column("page", Text, nullable=False),
    Column("name", Text, nullable=False),
)

#: What people wrote about a source, which is known by its id.
notes = Table(
    "rlboard_notes",
    metadata,
    _project_id(primary_key=True),
    Column("source", Text, primary_key=True),
    Column("tags", JSON, nullable=False),
    Column("text", Text, nullable=False),
)

#: When each run, arena and agent was last seen to grow.
activity = Table(
    "rlboard_activity",
    metadata,
    _project_id(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("size", Double, nullable=False),
    Column("modified", Double, nullable=False),
    Column("grew", Double),
    Column("gaps", JSON, nullable=False),
)
