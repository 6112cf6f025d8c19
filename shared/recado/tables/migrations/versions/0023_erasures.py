"""Erasures that find work by index and scrub in the background.

An operator may have built the indexes already, concurrently.
"""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

_ADDRESSEE = """lower(left(coalesce(
    about ->> 'to', payload ->> 'recipient_id', payload -> 'value' ->> 'to'), 255))"""
_ADDRESSED = """kind = 'notification' OR lane IN ('whatsapp', 'sms')
    OR lane = 'outbox' AND key IS NOT NULL"""


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    for table in ("tasks", "failures", "parcels", "digest_entries", "digest_events"):
        op.add_column(
            table, sa.Column("created_at", moment, nullable=False, server_default=sa.func.now())
        )
    op.add_column(
        "erasures", sa.Column("unfinished", sa.Boolean(), nullable=False, server_default="false")
    )
    op.add_column("erasures", sa.Column("back_at", moment))
    for name, table, column, where in (
        ("tasks_by_addressee", "tasks", _ADDRESSEE, _ADDRESSED),
        ("failures_by_addressee", "failures", _ADDRESSEE, None),
        ("conversations_merged", "conversations", "merged_into", "merged_into IS NOT NULL"),
        ("erasures_unfinished", "erasures", "at", "unfinished"),
    ):
        op.create_index(
            name,
            table,
            [sa.text(column)],
            postgresql_where=sa.text(where) if where else None,
            if_not_exists=True,
        )
    op.create_table(
        "scrubs",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("erasure", sa.JSON(), nullable=False),
        sa.Column("due_at", moment, nullable=False, server_default=sa.func.clock_timestamp()),
        sa.Column("pass", sa.Uuid(as_uuid=False)),
        comment="Erased people's details, until a pass has scrubbed what mentions them.",
    )
