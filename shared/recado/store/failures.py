"""The failed list. A failure keeps its task, so that a retry needs no service's code."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import text

from recado.rules.tasks import LIFETIME, NewFailure
from recado.store import parcels, tasks
from recado.store.sql import Tx, over_ids, over_rows

NO_LANE = ""
"""The lane of a failure that is only an alarm: there is nothing to retry."""

_WORK = "id, kind, lane, priority, key, payload, parcel, event_id, source, about, too_late_at"

_ADD = text(f"""
    INSERT INTO failures ({_WORK}, cause, reason)
    SELECT id, kind, lane, coalesce(priority, 1), key, payload, parcel, event_id, source, about,
           too_late_at, cause, reason
    FROM json_to_recordset(:rows) AS r(
        id uuid, kind text, lane text, priority smallint, key text, payload json, parcel uuid,
        event_id text, source text, about json, too_late_at timestamptz, cause text, reason text)
    ON CONFLICT DO NOTHING
""")
_GIVE_UP = text(f"""
    WITH given_up AS (
        DELETE FROM tasks t
        USING json_to_recordset(:rows) AS r(id uuid, cause text, reason text, tries int, doubts int)
        WHERE t.id = r.id AND lease = :lease
        RETURNING t.{_WORK}, r.cause, r.reason, r.tries, r.doubts, created_at),
    listed AS (
        INSERT INTO failures ({_WORK}, cause, reason, tries, doubts, created_at)
        SELECT * FROM given_up WHERE kind <> 'step' ON CONFLICT DO NOTHING)
    SELECT id FROM given_up
""")
_RETRY = text(f"""
    WITH taken AS (DELETE FROM failures WHERE id = ANY(:ids) AND lane <> '{NO_LANE}' RETURNING *),
    queued AS (
        INSERT INTO tasks ({_WORK}, doubts, created_at, due_at, expires_at)
        SELECT {_WORK}, doubts, created_at, now(),
               CASE WHEN too_late_at > now() THEN too_late_at ELSE now() + :lifetime END
        FROM taken ORDER BY failed_at
        ON CONFLICT DO NOTHING),
    reopened AS (
        UPDATE deliveries SET state = 'pending', reason = NULL, updated_at = now()
        WHERE id IN (SELECT id FROM taken))
    SELECT id, lane FROM taken
""")
_FORGET = text("""
    WITH forgotten AS (DELETE FROM failures WHERE id = ANY(:ids) RETURNING id),
    unheard AS (
        DELETE FROM signals WHERE run_id IN (SELECT id FROM forgotten) AND due_at = 'infinity')
    SELECT id FROM forgotten
""")
_UNLIST = text("DELETE FROM failures WHERE id = ANY(:ids)")


async def add(tx: Tx, failures: Sequence[NewFailure]) -> None:
    """List work that failed before it ever was a task."""
    await over_rows(tx, _ADD, await parcels.pack(tx, failures))


async def give_up(tx: Tx, rows: Sequence[dict[str, Any]], lease: str) -> set[str]:
    """Move leased tasks here, and return those that the lease still held."""
    return {row[0] for row in await over_rows(tx, _GIVE_UP, rows, lease=lease)}


async def retry(tx: Tx, ids: Sequence[str]) -> list[str]:
    """Queue the failures again with fresh tries, and return those that were. Doubts remain."""
    rows = await over_ids(tx, _RETRY, ids, lifetime=LIFETIME)
    await tasks.announce(tx, {row.lane for row in rows})
    return [row.id for row in rows]


async def unlist(tx: Tx, ids: Sequence[str]) -> None:
    """Take back failures that later news has overtaken."""
    await over_ids(tx, _UNLIST, ids)


async def forget(tx: Tx, ids: Sequence[str]) -> list[str]:
    """Delete the failures with the data that they kept, and return those that there were."""
    rows = await over_ids(tx, _FORGET, ids)
    await parcels.sweep(tx)
    return [row.id for row in rows]
