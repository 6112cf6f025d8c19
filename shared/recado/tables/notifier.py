"""The notifier's tables. The api writes read marks and preferences."""

from sqlalchemy import JSON, Boolean, Column, Index, Table, Text
from sqlalchemy import text as sql

from recado.messages.addresses import DETAILS
from recado.tables.columns import metadata, moment, required, uuid, written_at

notifications = Table(
    "notifications",
    metadata,
    uuid("id", primary_key=True),
    required("recipient_id"),
    required("type"),
    required("data", JSON),
    Column("event_id", Text),
    Column("on_read", JSON),
    moment("read_at"),
    written_at("created_at"),
    # The event's secrets that a template printed into `data`, for an export to mask.
    Column("secrets", JSON),
    Index(
        "notifications_by_recipient", "recipient_id", "created_at", postgresql_include=["read_at"]
    ),
    # For counting: Postgres packs equal keys together, and reads those faster.
    Index("notifications_unread", "recipient_id", postgresql_where=sql("read_at IS NULL")),
    Index("notifications_read", "recipient_id", postgresql_where=sql("read_at IS NOT NULL")),
    comment="The inbox. Items stay until their recipient deletes them.",
)

recipients = Table(
    "recipients",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(detail, Text) for detail in DETAILS),
    *(moment(f"{detail}_at") for detail in DETAILS),
    comment="Remembered details, each with the time of the event that gave it.",
)

preferences = Table(
    "preferences",
    metadata,
    Column("recipient_id", Text, primary_key=True),
    Column("notification", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    required("enabled", Boolean),
    written_at("chosen_at"),
    # Where an "on" was turned off: the level of the switch that restores it.
    Column("paused_by", Text),
    comment="What recipients turned on and off. Notification or channel may be *.",
)

forgotten_choices = Table(
    "forgotten_choices",
    metadata,
    Column("recipient_id", Text, primary_key=True),
    Column("notification", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    moment("at", nullable=False),
    comment="They stay a while, to outrank older events. Empty names stand for every choice.",
)
