"""The notifier's tables for delays, throttles and digests."""

from sqlalchemy import JSON, BigInteger, Column, Identity, Index, Integer, Table, Text
from sqlalchemy import text as sql

from recado.tables.columns import began_at, metadata, moment, required, uuid, written_at

cancels = Table(
    "cancels",
    metadata,
    uuid("key", primary_key=True),
    uuid("event", primary_key=True),
    required("event_id"),
    required("type"),
    moment("time", nullable=False),
    written_at("stored_at"),
    Column("reason", Text),
    comment="Events that may cancel a message, by match key. Cancelled runs and fan-outs.",
)

delay_keys = Table(
    "delay_keys",
    metadata,
    uuid("key", primary_key=True),
    uuid("task", primary_key=True),
    comment="The match keys that would cancel each delayed notification.",
)

throttles = Table(
    "throttles",
    metadata,
    uuid("key", primary_key=True),
    required("times", JSON),
    moment("kept_until", nullable=False),
    comment="When a recipient was last told, for each throttled notification and key.",
)

digests = Table(
    "digests",
    metadata,
    uuid("key", primary_key=True),
    uuid("id"),
    moment("closes_at"),
    comment="The open digest of each notification, recipient and key. Its task has its id.",
)

digest_entries = Table(
    "digest_entries",
    metadata,
    uuid("digest", primary_key=True),
    Column("seq", BigInteger, Identity(), primary_key=True),
    required("event_id"),
    required("source"),
    moment("time", nullable=False),
    Column("recipient_id", Text),
    required("payload", JSON),
    uuid("event"),
    Column("size", Integer),
    began_at("created_at"),
    Index("digest_entries_by_recipient", "recipient_id"),
    Index("digest_entries_by_event", "event", postgresql_where=sql("event IS NOT NULL")),
    comment="The events in each digest, until its message is planned.",
)

digest_events = Table(
    "digest_events",
    metadata,
    uuid("id", primary_key=True),
    required("payload", JSON),
    began_at("created_at"),
    comment="Events that are too large, or in too many digests, to be copied into each entry.",
)

digest_messages = Table(
    "digest_messages",
    metadata,
    uuid("task", primary_key=True),
    required("events", JSON),
    comment="The ids in digest_events that a closed digest's task or failure still needs.",
)
