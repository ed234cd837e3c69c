"""When findings opened and resolved, which are muted, and when each source last grew."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "rlboard_openings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("project_id", sa.Integer, _project(), nullable=False, index=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("finding", sa.JSON, nullable=False),
        sa.Column("opened", sa.Double, nullable=False),
        sa.Column("resolved", sa.Double),
        sa.Column("announced", sa.Boolean, nullable=False),
        sa.Column("claimed_until", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rlboard_mutes",
        sa.Column("project_id", sa.Integer, _project(), primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
    )
    op.create_table(
        "rlboard_activity",
        sa.Column("project_id", sa.Integer, _project(), primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("size", sa.Double, nullable=False),
        sa.Column("modified", sa.Double, nullable=False),
        sa.Column("grew", sa.Double),
        sa.Column("gaps", sa.JSON, nullable=False),
    )


def _project() -> sa.ForeignKey:
    return sa.ForeignKey("rlboard_projects.id", ondelete="CASCADE")
