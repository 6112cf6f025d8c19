"""The recent failures of each consumer and lane."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.create_table(
        "breakers",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("bad_kind", sa.Text()),
        sa.Column("halted", sa.Boolean(), nullable=False),
        sa.Column("accepted_until", sa.DateTime(timezone=True)),
        comment="The consumers and lanes whose latest work failed as unprocessable.",
    )
