"""The workflow service's tables. Others only add signals; the api writes `flow_settings`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Identity,
    Index,
    Integer,
    Interval,
    Table,
    Text,
    Uuid,
)
from sqlalchemy import text as sql

from recado.tables.columns import metadata, moment, required, uuid, written_at

events = Table(
    "events",
    metadata,
    uuid("key", primary_key=True),
    required("type"),
    moment("time", nullable=False),
    written_at("stored_at"),
    required("body", JSON),
    Column("clear", JSON),
    Index("events_by_type", "type", "time"),
    Index("events_with_secrets", "stored_at", postgresql_where=sql("clear IS NOT NULL")),
    comment="Each event once, masked. One with secrets is also clear while a wait may want it.",
)

shapes = Table(
    "shapes",
    metadata,
    uuid("id", primary_key=True),
    required("type"),
    required("paths", JSON),
    required("version", Integer),
    comment="The fields that waits match events on, with the last version that did.",
)

event_keys = Table(
    "event_keys",
    metadata,
    uuid("key", primary_key=True),
    Column("time", events.c.time.type, primary_key=True),
    uuid("event", primary_key=True),
    Index("event_keys_by_event", "event"),
    comment="An event's match key for each shape of its type.",
)

runs = Table(
    "runs",
    metadata,
    uuid("id", primary_key=True),
    required("flow"),
    required("version", Integer),
    required("mode"),
    required("status"),
    required("event_id"),
    required("source"),
    uuid("parent_id"),
    required("trigger", JSON),
    required("state", JSON),
    Column("step", Text),
    Column("reason", Text),
    moment("since", nullable=False),
    written_at("created_at"),
    moment("finished_at"),
    Index("runs_by_flow", "flow", "created_at"),
    Index("runs_by_parent", "parent_id", postgresql_where=sql("parent_id IS NOT NULL")),
    comment="Once a run has ended, its values are redacted. A failed run's are in its failure.",
)

run_log = Table(
    "run_log",
    metadata,
    uuid("run_id", nullable=False),
    written_at("at"),
    required("entries", JSON),
    Index("run_log_by_run", "run_id"),
    comment="What a run's steps did, masked: one row for each time that it advanced.",
)

waits = Table(
    "waits",
    metadata,
    required("run_id", Uuid(as_uuid=False)),
    required("visit", Integer),
    uuid("key"),
    moment("since"),
    moment("deadline"),
    Index("waits_by_run", "run_id"),
    Index("waits_by_key", "key", postgresql_where=sql("key IS NOT NULL")),
    Index("waits_by_deadline", "deadline", postgresql_where=sql("key IS NULL")),
    comment="A key that a run waits for (visit 0 cancels it) or, with no key, a deadline.",
)

signals = Table(
    "signals",
    metadata,
    Column("id", BigInteger, Identity(), nullable=False),
    uuid("run_id", nullable=False),
    required("kind"),
    Column("visit", Integer),
    Column("value", JSON),
    written_at("due_at"),
    Index("signals_by_run", "run_id"),
    Index("signals_due", "due_at"),
    comment="News that a run has yet to act on. A failed run's is due at infinity.",
)

unique_runs = Table(
    "unique_runs",
    metadata,
    uuid("key", primary_key=True),
    uuid("run_id", nullable=False),
    moment("time", nullable=False),
    comment="The run that holds each key of a flow with `unique`, and its trigger's time.",
)

run_counts = Table(
    "run_counts",
    metadata,
    Column("origin", Text, primary_key=True),
    required("runs", Integer, server_default="0"),
    required("reports", Integer, server_default="0"),
    required("too_deep", Integer, server_default="0"),
    written_at("updated_at"),
    comment="The runs that an event has led to, by its key. Its own runs are not counted.",
)

flow_settings = Table(
    "flow_settings",
    metadata,
    Column("flow", Text, primary_key=True),
    required("paused", Boolean, server_default="false"),
    Column("retention", Interval),
    comment="What operators set for a flow. No apply touches it.",
)
