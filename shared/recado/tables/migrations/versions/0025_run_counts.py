"""How many runs each event has led to, and which event a message's statuses count towards."""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    now = sa.func.clock_timestamp()
    op.create_table(
        "run_counts",
        sa.Column("origin", sa.Text(), primary_key=True),
        sa.Column("runs", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("reports", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("too_deep", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False, server_default=now),
        comment="The runs that an event has led to, by its key. Its own runs are not counted.",
    )
    op.add_column("messages", sa.Column("lineage", sa.JSON()))
