"""The tags and the note that people give a run."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    project = sa.ForeignKey("rlboard_projects.id", ondelete="CASCADE")
    op.create_table(
        "rlboard_notes",
        sa.Column("project_id", sa.Integer, project, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("tags", sa.JSON, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
