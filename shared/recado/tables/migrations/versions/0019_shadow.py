"""Whether the notifier was last started in shadow mode."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column(
        "installation", sa.Column("shadow", sa.Boolean(), nullable=False, server_default="false")
    )
