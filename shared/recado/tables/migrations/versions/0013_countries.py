"""A recipient's country, in which their phone number is read."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("recipients", sa.Column("country", sa.Text()))
    op.add_column("recipients", sa.Column("country_at", sa.DateTime(timezone=True)))
