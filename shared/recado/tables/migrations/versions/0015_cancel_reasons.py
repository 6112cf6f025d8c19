"""Cancelled runs and fan-outs, beside the events that cancel."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("cancels", sa.Column("reason", sa.Text()))
    op.create_table_comment(
        "cancels", "Events that may cancel a message, by match key. Cancelled runs and fan-outs."
    )
