"""What services report about themselves and their queues."""

from sqlalchemy import JSON, BigInteger, Column, DateTime, Float, Integer, Table, Text

from recado.tables.columns import metadata, moment, required, uuid

heartbeats = Table(
    "heartbeats",
    metadata,
    uuid("id", primary_key=True),
    required("service"),
    required("host"),
    required("version"),
    moment("started_at", nullable=False),
    moment("seen_at", nullable=False),
    required("loops", JSON),
    required("serves", JSON),
    required("stuck", JSON),
    required("stalls", JSON, server_default="[]"),
    comment="One row for each replica. One that stops cleanly takes its row with it.",
)

lags = Table(
    "lags",
    metadata,
    Column("queue", Text, primary_key=True),
    required("waiting", BigInteger),
    required("oldest_age", Float),
    moment("sampled_at", nullable=False),
    comment="The latest sample of what each group has yet to read from each topic.",
)

positions = Table(
    "positions",
    metadata,
    Column("consumer_group", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("partition", Integer, primary_key=True),
    required("next_offset", BigInteger),
    Column("topic_id", Text),
    comment="A copy of the committed offsets, to tell what was lost if Kafka drops them.",
)

queue_minutes = Table(
    "queue_minutes",
    metadata,
    Column("minute", DateTime(timezone=True), primary_key=True),
    Column("queue", Text, primary_key=True),
    required("handled", BigInteger, server_default="0"),
    required("total_wait", Float, server_default="0"),
    Column("longest_wait", Float),
    Column("waiting", BigInteger),
    Column("oldest_age", Float),
    comment="Each queue's minute over all replicas. Waits and ages are in seconds.",
)
