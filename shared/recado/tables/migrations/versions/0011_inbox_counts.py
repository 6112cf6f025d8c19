"""Indexes for counting an inbox. An operator may have built them already, concurrently."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    for name, which in {"unread": "read_at IS NULL", "read": "read_at IS NOT NULL"}.items():
        op.create_index(
            f"notifications_{name}",
            "notifications",
            ["recipient_id"],
            postgresql_where=sa.text(which),
            if_not_exists=True,
        )
