"""What a replay reads: the event history, and what the notifier made of each event."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import text

from recado.messages.events import Event, event_from_json
from recado.store.sql import Tx, over_ids
from recado_notifier.rules.missed import Stored

BATCH = 200
# Less than a transaction may load, since the trace of each event is loaded too.
_MOST_BYTES = 1_000_000

_PAGE = text(f"""
    SELECT time, key, body FROM (
        SELECT *, sum(octet_length(CAST(body AS text))) OVER earlier AS size_before FROM (
            SELECT page.* FROM unnest(CAST(:types AS text[])) AS wanted, LATERAL (
                SELECT time, key, body FROM events
                WHERE type = wanted AND time >= :time AND time < :before
                  AND (time, key) > (:time, :key)
                ORDER BY time, key LIMIT {BATCH}) AS page
            ORDER BY time, key LIMIT {BATCH}) AS next
        WINDOW earlier AS (ORDER BY time, key ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    ) AS sized
    WHERE coalesce(size_before, 0) < {_MOST_BYTES} ORDER BY time, key
""")
_TRACE = text("""
    SELECT event_id, source, type IS NOT NULL, notes FROM trace
    WHERE event_id = ANY(CAST(:events AS text[])) AND service = 'notifier' ORDER BY at
""")
_OPEN = text("""
    SELECT id FROM tasks WHERE id = ANY(:ids) UNION SELECT id FROM failures WHERE id = ANY(:ids)
""")
_TAKE_TURN = text("SELECT pg_advisory_xact_lock(hashtextextended('replay', 0))")


class Cursor(NamedTuple):
    time: datetime
    key: str = "00000000-0000-0000-0000-000000000000"


async def take_turn(tx: Tx) -> None:
    """Of two replays at once, the second then sees what the first has sent."""
    await tx.execute(_TAKE_TURN)


async def events(
    tx: Tx, types: Collection[str], after: Cursor, before: datetime
) -> dict[Cursor, Event]:
    """The next few, oldest first, with their secrets masked."""
    rows = await tx.execute(_PAGE, {"types": list(types), "before": before, **after._asdict()})
    return {
        Cursor(time, key): event_from_json(body | {"time": time.isoformat()})
        for time, key, body in rows
    }


async def with_traces(tx: Tx, found: Collection[Event]) -> list[Stored]:
    notes: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    read = set()
    rows = await tx.execute(_TRACE, {"events": [event.id for event in found]})
    for event_id, source, is_arrival, noted in rows:
        notes[event_id, source] += noted
        if is_arrival and not any(note["what"] == "duplicate" for note in noted):
            read.add((event_id, source))
    return [Stored(e, (e.id, e.source) in read, notes[e.id, e.source]) for e in found]


async def open_work(tx: Tx, ids: Collection[str]) -> set[str]:
    """Those that are queued or on the failed list."""
    return {row.id for row in await over_ids(tx, _OPEN, list(ids))}
