"""An event is stored once, however many digests it is in."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.create_table(
        "digest_events",
        sa.Column("id", sa.Uuid(as_uuid=False), primary_key=True),
        sa.Column("payload", sa.JSON(), nullable=False),
        comment="Events that are too large, or in too many digests, to be copied into each entry.",
    )
    op.create_table(
        "digest_messages",
        sa.Column("task", sa.Uuid(as_uuid=False), primary_key=True),
        sa.Column("events", sa.JSON(), nullable=False),
        comment="The ids in digest_events that a closed digest's task or failure still needs.",
    )
    op.add_column("digest_entries", sa.Column("event", sa.Uuid(as_uuid=False)))
    op.add_column("digest_entries", sa.Column("size", sa.Integer()))
    op.create_index(
        "digest_entries_by_event",
        "digest_entries",
        ["event"],
        postgresql_where=sa.text("event IS NOT NULL"),
        if_not_exists=True,
    )
