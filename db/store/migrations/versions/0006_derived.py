"""Typed columns and summaries, which are worked out from the chunks when first needed."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    file = sa.ForeignKey("rlboard_files.id", ondelete="CASCADE")
    op.create_table(
        "rlboard_derived",
        sa.Column("file_id", sa.Integer, file, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("checksum", sa.BigInteger, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
