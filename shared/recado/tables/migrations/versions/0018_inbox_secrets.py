"""The secrets that a template printed into an inbox item."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("notifications", sa.Column("secrets", sa.JSON()))
