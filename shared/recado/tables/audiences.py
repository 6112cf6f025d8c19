"""Audiences, erasures and imports. Events and operators both write them, through `recado.store`."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Identity, Index, Integer, Table, Text
from sqlalchemy import text as sql

from recado.tables.columns import metadata, moment, required, uuid, written_at

memberships = Table(
    "memberships",
    metadata,
    Column("audience", Text, primary_key=True),
    Column("recipient_id", Text, primary_key=True),
    required("subscribed", Boolean),
    moment("at", nullable=False),
    Index("memberships_by_recipient", "recipient_id"),
    comment="Who is in which audience. Leavers stay a while, to outrank older events.",
)

fanouts = Table(
    "fanouts",
    metadata,
    uuid("id", primary_key=True),
    required("audience"),
    required("notification"),
    required("event_id"),
    required("source"),
    required("left_out", JSON),
    required("state", server_default="running"),
    required("cursor", server_default=""),
    Column("total", Integer),
    required("reached", Integer, server_default="0"),
    Column("outcomes", JSON),
    uuid("task"),
    written_at("created_at"),
    written_at("updated_at"),
    Index("fanouts_by_event", "event_id"),
    comment="A notification going through an audience. Its event is the parcel of its id.",
)

erasures = Table(
    "erasures",
    metadata,
    uuid("key", primary_key=True),
    moment("at", nullable=False),
    # Its last removal is still to come, and spares what a newer event wrote from `back_at` on.
    required("unfinished", Boolean, server_default="false"),
    moment("back_at"),
    Index("erasures_by_time", "at"),
    Index("erasures_unfinished", "at", postgresql_where=sql("unfinished")),
    comment="The hash of an erased recipient's id. Events up to that time pass them by.",
)

scrubs = Table(
    "scrubs",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    required("kind"),
    required("erasure", JSON),
    written_at("due_at"),
    uuid("pass"),
    comment="Erased people's details, until a pass has scrubbed what mentions them.",
)

imported = Table(
    "imported",
    metadata,
    uuid("id", primary_key=True),
    comment="The inbox items that an import has brought, so that none is brought twice.",
)
