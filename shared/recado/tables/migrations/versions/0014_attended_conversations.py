"""When each assigned conversation was last attended to, so that an assignment can lapse."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("attended_at", sa.DateTime(timezone=True)))
    op.create_index(
        "conversations_assigned",
        "conversations",
        ["id"],
        postgresql_where=sa.text("status = 'assigned'"),
        if_not_exists=True,
    )
    op.execute("UPDATE conversations SET attended_at = updated_at WHERE status = 'assigned'")
