"""Keys are now made from a source's id. The watcher records the sources that had keys before."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "rlboard_legacy_names",
        sa.Column("project_id", sa.Integer, _project(), primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("page", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
    )


def _project() -> sa.ForeignKey:
    return sa.ForeignKey("rlboard_projects.id", ondelete="CASCADE")
