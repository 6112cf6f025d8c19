"""Whether an operator gave send_from."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column(
        "installation",
        sa.Column("send_from_given", sa.Boolean(), server_default="false", nullable=False),
    )
