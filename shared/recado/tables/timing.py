"""The notifier's tables for delays, throttles and digests."""

from sqlalchemy import JSON, BigInteger, Column, Identity, Index, Table, Text

from recado.tables.columns import metadata, moment, required, uuid, written_at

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
    Index("digest_entries_by_recipient", "recipient_id"),
    comment="The events in each digest, until its message is planned.",
)
