"""Idempotency keys, so that a batch sent twice is stored once."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    project = sa.ForeignKey("rlboard_projects.id", ondelete="CASCADE")
    op.create_table(
        "rlboard_batches",
        sa.Column("project_id", sa.Integer, project, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("received", sa.Double, nullable=False),
    )
