"""A name that the user gave a dataset, and files that the user removed."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("rlboard_files", sa.Column("alias", sa.Text))
    op.add_column(
        "rlboard_files", sa.Column("removed", sa.Boolean, nullable=False, server_default=sa.false())
    )
