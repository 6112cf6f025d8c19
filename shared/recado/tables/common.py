"""The tables that every service writes, through `recado.store`."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Identity,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
)
from sqlalchemy import text as sql

from recado.tables.columns import began_at, metadata, moment, required, uuid, written_at

installation = Table(
    "installation",
    metadata,
    moment("send_from", nullable=False),
    required("send_from_given", Boolean, server_default="false"),
    required("shadow", Boolean, server_default="false"),
    comment="One row. Records from before send_from update state and send nothing.",
)

versions = Table(
    "versions",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    required("files", JSON),
    written_at("applied_at"),
    comment="The project folder as each apply published it. The newest is live.",
)

receipts = Table(
    "receipts",
    metadata,
    uuid("key", primary_key=True),
    Column("consumer", Text, primary_key=True),
    written_at("at"),
    comment="What each consumer has acted on.",
)

# Events that were withheld from someone, by whom. The others pay for no index entry.
_WITHHELD = """record IS NOT NULL AND CAST(notes AS text) LIKE '%"why":"%"to":%'"""
_FROM_WHOM = (
    """jsonb_path_query_array(lower(notes::text)::jsonb, '$[*]?(@."why" != null)."to"'::jsonpath)"""
)
# Each hundredth offset and each rejected record, from which any other position is found.
_MILESTONE = "record IS NOT NULL AND (type IS NULL OR record LIKE '%00')"

trace = Table(
    "trace",
    metadata,
    written_at("at"),
    required("event_id"),
    Column("source", Text),
    required("service"),
    Column("type", Text),
    Column("record", Text),
    required("notes", JSON),
    Index("trace_by_event", "event_id"),
    Index("trace_by_age", "at", postgresql_using="brin"),
    Index("trace_milestones", "record", postgresql_where=sql(_MILESTONE)),
    Index(
        "trace_withheld", sql(_FROM_WHOM), postgresql_using="gin", postgresql_where=sql(_WITHHELD)
    ),
    comment="Every decision about an event. Append-only.",
)


def _work() -> list[Column[Any]]:
    """What a task keeps as it moves to the failed list and back."""
    return [
        uuid("id", primary_key=True),
        required("kind"),
        required("lane"),
        required("priority", SmallInteger),
        Column("key", Text),
        required("payload", JSON),
        uuid("parcel"),
        Column("event_id", Text),
        Column("source", Text),
        Column("about", JSON),
        moment("too_late_at"),
        required("tries", Integer, server_default="0"),
        required("doubts", Integer, server_default="0"),
        Column("reason", Text),
        began_at("created_at"),
    ]


ADDRESSEE = "COALESCE(about ->> 'to', payload ->> 'recipient_id', (payload -> 'value') ->> 'to')"
"""Whom a task or a failure is for, as an erasure looks it up."""
ADDRESSED = (
    "kind = 'notification' OR lane IN ('whatsapp', 'sms') OR lane = 'outbox' AND key IS NOT NULL"
)
"""The tasks that are indexed by it. A mail is found by its delivery, and pays for no entry."""
_ADDRESSEE_KEY = f'lower("left"({ADDRESSEE}, 255))'

tasks = Table(
    "tasks",
    metadata,
    *_work(),
    Column("seq", BigInteger, Identity(), nullable=False),
    Column("version", Integer),
    moment("due_at", nullable=False),
    moment("expires_at", nullable=False),
    uuid("lease"),
    Column("traceparent", Text),
    moment("was_due_at"),
    Column("leads", Boolean),
    Index(
        "tasks_parked",
        "lane",
        "priority",
        "was_due_at",
        postgresql_where=sql("was_due_at IS NOT NULL"),
    ),
    Index("tasks_due", "lane", "priority", "due_at"),
    Index("tasks_in_order", "lane", "key", "seq", postgresql_where=sql("key IS NOT NULL")),
    Index("tasks_by_parcel", "parcel", postgresql_where=sql("parcel IS NOT NULL")),
    Index("tasks_by_addressee", sql(_ADDRESSEE_KEY), postgresql_where=sql(ADDRESSED)),
    comment="Pending work. While a task is leased, due_at is the end of its lease.",
)

failures = Table(
    "failures",
    metadata,
    *_work(),
    required("cause"),
    written_at("failed_at"),
    Index("failures_by_age", "failed_at"),
    Index("failures_by_event", "event_id"),
    Index("failures_by_parcel", "parcel", postgresql_where=sql("parcel IS NOT NULL")),
    Index("failures_by_addressee", sql(_ADDRESSEE_KEY)),
    comment="The failed list. Each row is the task that a retry puts back.",
)

parcels = Table(
    "parcels",
    metadata,
    uuid("id", primary_key=True),
    required("payload", JSON),
    began_at("created_at"),
    comment="The part of their payload that many tasks share, kept while one of them exists.",
)

lanes = Table(
    "lanes",
    metadata,
    Column("name", Text, primary_key=True),
    required("reason"),
    written_at("paused_at"),
    moment("probe_at", nullable=False),
    Column("proof", Text),
    comment="The lanes that are paused because their destination is down.",
)

breakers = Table(
    "breakers",
    metadata,
    Column("name", Text, primary_key=True),
    required("failures", Integer),
    Column("bad_kind", Text),
    required("halted", Boolean),
    moment("accepted_until"),
    comment="The consumers and lanes whose latest work failed as unprocessable.",
)

deliveries = Table(
    "deliveries",
    metadata,
    uuid("id", primary_key=True),
    required("event_id"),
    required("source"),
    required("notification"),
    required("channel"),
    Column("recipient_id", Text),
    Column("address", Text),
    required("state"),
    Column("reason", Text),
    Column("provider_id", Text),
    Column("sequel", JSON),
    written_at("created_at"),
    written_at("updated_at"),
    Index("deliveries_by_event", "event_id"),
    Index("deliveries_by_person", sql("COALESCE(recipient_id, lower(address))")),
    comment="One per recipient and channel. A written inbox item is its own delivery.",
)

audit = Table(
    "audit",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    written_at("at"),
    required("actor"),
    required("action"),
    required("detail", JSON),
    comment="What operators did.",
)

action_replies = Table(
    "action_replies",
    metadata,
    uuid("id", primary_key=True),
    required("reply", LargeBinary),
    written_at("at"),
    comment="The reply to each action that had a key, encrypted, for a repeat of the request.",
)
