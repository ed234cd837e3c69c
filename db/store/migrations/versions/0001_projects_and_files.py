"""Projects, the paths they follow, and the chunks read from each file."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "rlboard_projects",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rlboard_paths",
        sa.Column("id", sa.Integer, primary_key=True),
        _owner("project_id", "rlboard_projects.id"),
        sa.Column("path", sa.Text, nullable=False),
        sa.UniqueConstraint("project_id", "path"),
    )
    op.create_table(
        "rlboard_files",
        sa.Column("id", sa.Integer, primary_key=True),
        _owner("project_id", "rlboard_projects.id"),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("format", sa.Text),
        sa.Column("home", sa.Text),
        sa.Column("label", sa.Text),
        sa.Column("mapping", sa.JSON),
        sa.Column("generation", sa.Integer, nullable=False),
        sa.Column("first_generation", sa.Integer, nullable=False),
        sa.Column("modified", sa.Double, nullable=False),
        sa.Column("progress", sa.JSON, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("passed_over", sa.Boolean, nullable=False),
        sa.Column("gone", sa.Boolean, nullable=False),
        sa.UniqueConstraint("project_id", "path"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rlboard_chunks",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        _owner("file_id", "rlboard_files.id"),
        sa.Column("generation", sa.Integer, nullable=False),
        sa.Column("is_tail", sa.Boolean, nullable=False),
        sa.Column("records", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_rlboard_chunks_file_id", "rlboard_chunks", ["file_id"])


def _owner(name: str, target: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, sa.ForeignKey(target, ondelete="CASCADE"), nullable=False)
