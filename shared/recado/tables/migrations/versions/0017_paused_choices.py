"""Which switch turned a choice off, so that the same switch can restore it."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("preferences", sa.Column("paused_by", sa.Text()))
