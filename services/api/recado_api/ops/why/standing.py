"""Where each piece of an event's work stands now: deliveries, pending tasks and failures."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import text

from recado.rules.outbox import BUNDLES_LANE
from recado.store.sql import Tx

# One statement, so that work moving between the tables is seen exactly once. Tasks have no
# index by event: the trace names them.
_WORK = text("""
    WITH d AS (SELECT * FROM deliveries WHERE event_id = :event),
    f AS (
        SELECT id, source, about, cause, reason FROM failures
        WHERE event_id = :event OR id = ANY(CAST(:bundles AS uuid[]))),
    t AS (
        SELECT id, source, about, lane, reason, tries, lease, expires_at,
               least(due_at, was_due_at) AS due_at
        FROM tasks
        WHERE id = ANY(CAST(:tasks AS uuid[]) || CAST(:bundles AS uuid[])
            || ARRAY(SELECT id FROM d)))
    SELECT coalesce(d.source, f.source, t.source), id,
           coalesce(t.about, f.about, json_strip_nulls(json_build_object(
               'notification', d.notification, 'channel', d.channel,
               'to', coalesce(d.recipient_id, d.address)))),
           coalesce(d.state, CASE WHEN f.id IS NULL THEN 'pending' ELSE 'failed' END),
           coalesce(d.reason, f.reason, t.reason), d.address, f.cause, t.lane, t.tries,
           t.lease IS NOT NULL, CASE WHEN t.lease IS NULL THEN t.due_at END, t.expires_at,
           l.reason, l.paused_at
    FROM d FULL JOIN f USING (id) FULL JOIN t USING (id) LEFT JOIN lanes l ON l.name = t.lane
    ORDER BY d.created_at, id
""")
_HOLDS_IT = f"lane = '{BUNDLES_LANE}' AND strpos(CAST(payload AS text), :id) > 0"
_BUNDLES = text(
    f"SELECT id FROM tasks WHERE {_HOLDS_IT} UNION SELECT id FROM failures WHERE {_HOLDS_IT}"
)


@dataclass(slots=True)
class Standing:
    id: str | None
    """None for an inbox item, which is its own delivery."""
    about: dict[str, Any]
    state: str
    reason: str | None = None
    address: str | None = None
    cause: str | None = None
    """Set while it is in the failed list."""
    lane: str | None = None
    """Set, with what follows, while it is queued."""
    tries: int | None = None
    under_way: bool = False
    due_at: datetime | None = None
    expires_at: datetime | None = None
    paused_because: str | None = None
    paused_at: datetime | None = None


async def load(
    tx: Tx, event_id: str, tasks: Collection[str], bundles: Collection[str] = ()
) -> list[tuple[str | None, Standing]]:
    """Each with its event's source."""
    ids = {"tasks": "{" + ",".join(tasks) + "}", "bundles": "{" + ",".join(bundles) + "}"}
    rows = await tx.execute(_WORK, {"event": event_id, **ids})
    return [(row[0], Standing(*row[1:])) for row in rows.all()]


async def on_its_way(tx: Tx, event_id: str) -> list[Standing]:
    """The task or the bundle that holds a run's event, until it is handed on."""
    bundles = list(await tx.scalars(_BUNDLES, {"id": f'"id":"{event_id}"'}))
    return [each for _, each in await load(tx, event_id, [event_id], bundles)]
