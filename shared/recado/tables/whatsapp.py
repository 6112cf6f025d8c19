"""The whatsapp service's tables. Others assign and admit through `recado.store.conversations`."""

from sqlalchemy import JSON, Column, Double, ForeignKeyConstraint, Index, Integer, Table, Text
from sqlalchemy import text as sql

from recado.tables.columns import metadata, moment, required, uuid, written_at

conversations = Table(
    "conversations",
    metadata,
    uuid("id", primary_key=True),
    Column("phone", Text),
    Column("wa_id", Text),
    Column("user_id", Text),
    Column("name", Text),
    required("status", server_default="open"),
    Column("assignee", Text),
    uuid("by_run"),
    moment("heard_at"),
    uuid("merged_into"),
    written_at("created_at"),
    written_at("updated_at"),
    moment("attended_at"),
    Index("conversations_by_activity", "updated_at"),
    Index("conversations_assigned", "id", postgresql_where=sql("status = 'assigned'")),
    Index("conversations_merged", "merged_into", postgresql_where=sql("merged_into IS NOT NULL")),
    comment="One per person. The 24-hour window counts from heard_at.",
)

conversation_aliases = Table(
    "conversation_aliases",
    metadata,
    Column("alias", Text, primary_key=True),
    uuid("conversation_id", nullable=False),
    Index("aliases_by_conversation", "conversation_id"),
    comment="The canonical phone numbers and the user ids that a person is known by.",
)

conversation_runs = Table(
    "conversation_runs",
    metadata,
    uuid("conversation_id", primary_key=True),
    uuid("run_id", primary_key=True),
    comment="The runs that stop when the conversation is assigned or blocked.",
)

messages = Table(
    "messages",
    metadata,
    uuid("id", primary_key=True),
    uuid("conversation_id", nullable=False),
    required("channel"),
    required("direction"),
    Column("origin", Text),
    required("state"),
    required("content", JSON),
    Column("provider", Text),
    Column("provider_id", Text),
    Column("reason", Text),
    Column("error", JSON),
    Column("resend", JSON),
    Column("lineage", JSON),
    Column("handover", JSON),
    required("throttles", Integer, server_default="0"),
    Column("event_id", Text),
    Column("source", Text),
    written_at("created_at"),
    written_at("updated_at"),
    Index("messages_by_conversation", "conversation_id", "created_at"),
    Index("messages_by_provider", "provider_id", postgresql_where=sql("provider_id IS NOT NULL")),
    comment="Direction is in or out. Content is masked; one without secrets has a resend.",
)

clear_orders = Table(
    "clear_orders",
    metadata,
    uuid("id", primary_key=True),
    required("payload", JSON),
    moment("kept_until", nullable=False),
    ForeignKeyConstraint(["id"], ["messages.id"], ondelete="CASCADE"),
    comment="Messages with secrets, kept while a status may yet send them back.",
)

questions = Table(
    "questions",
    metadata,
    uuid("id", primary_key=True),
    uuid("conversation_id", nullable=False),
    uuid("run_id", nullable=False),
    required("visit", Integer),
    written_at("asked_at"),
    moment("deadline", nullable=False),
    Index("questions_by_conversation", "conversation_id"),
    Index("questions_by_deadline", "deadline"),
    comment="The messages whose step awaits a reply.",
)

suppressions = Table(
    "suppressions",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("address", Text, primary_key=True),
    Column("reason", Text),
    moment("at", nullable=False),
    comment="Addresses that must not be written to. One without a reason has opted in again.",
)

limits = Table(
    "limits",
    metadata,
    Column("name", Text, primary_key=True),
    required("tokens", Double),
    moment("at", nullable=False),
    comment="Token buckets that all replicas share.",
)
