"""The SQL of delays, throttles, digests and fallbacks. Rows are locked in order of key."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Row, text

from recado.rules.digests import MOST_EVENTS
from recado.store.sql import Tx, over_ids, over_rows
from recado_notifier.rules.delay import Cancel, Delay
from recado_notifier.rules.digest import Window
from recado_notifier.rules.fallback import Earlier
from recado_notifier.rules.throttle import Tally

_ADD_CANCELS = text("""
    INSERT INTO cancels (key, event, event_id, type, time)
    SELECT * FROM json_to_recordset(:rows)
        AS r(key uuid, event uuid, event_id text, type text, time timestamptz)
    ON CONFLICT DO NOTHING
""")
_CANCELS = text("SELECT key, event, event_id, type, time FROM cancels WHERE key = ANY(:ids)")
_LISTEN = text("""
    INSERT INTO delay_keys (key, task)
    SELECT * FROM json_to_recordset(:rows) AS r(key uuid, task uuid) ON CONFLICT DO NOTHING
""")
_LISTENERS = text("SELECT DISTINCT task FROM delay_keys WHERE key = ANY(:ids)")

# The update changes nothing: it locks the row, and returns it as its last writer left it.
_LOCK_TALLIES = text("""
    INSERT INTO throttles AS old (key, times, kept_until)
    SELECT key, '[]', now() FROM unnest(CAST(:ids AS uuid[])) AS key
    ON CONFLICT (key) DO UPDATE SET times = old.times RETURNING key, times, kept_until
""")
_SAVE_TALLIES = text("""
    UPDATE throttles t SET times = r.times, kept_until = r.kept_until
    FROM json_to_recordset(:rows) AS r(key uuid, times json, kept_until timestamptz)
    WHERE t.key = r.key
""")
_LOCK_WINDOWS = text("""
    INSERT INTO digests AS old (key) SELECT unnest(CAST(:ids AS uuid[]))
    ON CONFLICT (key) DO UPDATE SET id = old.id RETURNING key, id, closes_at
""")
_SAVE_WINDOWS = text("""
    UPDATE digests d SET id = r.id, closes_at = r.closes_at
    FROM json_to_recordset(:rows) AS r(key uuid, id uuid, closes_at timestamptz)
    WHERE d.key = r.key AND d.id IS DISTINCT FROM r.id
""")
_ADD_ENTRIES = text("""
    INSERT INTO digest_entries (digest, event_id, source, time, recipient_id, payload)
    SELECT * FROM json_to_recordset(:rows) AS r(
        digest uuid, event_id text, source text, time timestamptz, recipient_id text, payload json)
""")
_CLOSE = text("""
    DELETE FROM digests WHERE key IN (
        SELECT d.key FROM digests d JOIN json_to_recordset(:rows) AS r(key uuid, id uuid)
            ON d.key = r.key AND d.id = r.id
        ORDER BY d.key FOR UPDATE OF d)
""")
_TAKE_ENTRIES = text(f"""
    WITH taken AS (DELETE FROM digest_entries WHERE digest = ANY(:ids) RETURNING *)
    SELECT digest, event_id, source,
           CASE WHEN row_number() OVER newest <= {MOST_EVENTS} THEN payload END AS payload
    FROM taken WINDOW newest AS (PARTITION BY digest ORDER BY time DESC, seq DESC)
    ORDER BY digest, time DESC, seq DESC
""")
_EARLIER = text("""
    SELECT id, 'inbox', CASE WHEN read_at IS NULL THEN 'sent' ELSE 'read' END, created_at, NULL
    FROM notifications WHERE id = ANY(:ids)
    UNION ALL
    SELECT id, channel, state, updated_at, (SELECT cause FROM failures WHERE id = d.id)
    FROM deliveries d WHERE id = ANY(:ids) AND channel <> 'inbox'
""")


async def add_cancels(tx: Tx, cancels: Sequence[Cancel]) -> None:
    await over_rows(tx, _ADD_CANCELS, cancels)


async def cancels_for(tx: Tx, delays: Mapping[str, Delay]) -> dict[str, list[Cancel]]:
    """By task, the stored cancels that share a key with its delay."""
    by_key = defaultdict(list)
    keys = {key for delay in delays.values() for key in delay.keys}
    for row in await over_ids(tx, _CANCELS, list(keys)):
        by_key[row.key].append(Cancel(*row))
    return {task: [c for key in delay.keys for c in by_key[key]] for task, delay in delays.items()}


async def listen(tx: Tx, delays: Mapping[str, Delay]) -> None:
    rows = [{"key": key, "task": task} for task, delay in delays.items() for key in delay.keys]
    await over_rows(tx, _LISTEN, rows)


async def listeners(tx: Tx, keys: Collection[str]) -> list[str]:
    return [row.task for row in await over_ids(tx, _LISTENERS, list(keys))]


async def lock_tallies(tx: Tx, keys: Collection[str]) -> dict[str, Tally]:
    return {
        row.key: Tally([datetime.fromisoformat(time) for time in row.times], row.kept_until)
        for row in await over_ids(tx, _LOCK_TALLIES, sorted(keys))
    }


async def save_tallies(tx: Tx, tallies: Mapping[str, Tally]) -> None:
    rows = [{"key": k, "times": t.times, "kept_until": t.kept_until} for k, t in tallies.items()]
    await over_rows(tx, _SAVE_TALLIES, rows)


async def lock_windows(tx: Tx, keys: Collection[str]) -> dict[str, Window]:
    """Until the transaction ends, nobody else adds to these keys' digests or closes them."""
    rows = await over_ids(tx, _LOCK_WINDOWS, sorted(keys))
    return {row.key: Window(row.id, row.closes_at) for row in rows if row.id}


async def save_windows(tx: Tx, windows: Mapping[str, Window], entries: Sequence[object]) -> None:
    rows = [{"key": key, "id": w.id, "closes_at": w.closes_at} for key, w in windows.items()]
    await over_rows(tx, _SAVE_WINDOWS, rows)
    await over_rows(tx, _ADD_ENTRIES, entries)


async def close(tx: Tx, keys: Mapping[str, str]) -> dict[str, list[Row[*tuple[Any, ...]]]]:
    """Take the entries, newest first, of digests given as id and key. Old ones have no payload."""
    await over_rows(tx, _CLOSE, [{"id": id_, "key": key} for id_, key in keys.items()])
    # A statement of its own, to see what was added by those whom the first one waited for.
    entries = defaultdict(list)
    for row in await over_ids(tx, _TAKE_ENTRIES, list(keys)):
        entries[row.digest].append(row)
    return entries


async def earlier(tx: Tx, ids: Sequence[str]) -> dict[str, Earlier]:
    return {row[0]: Earlier(*row[1:]) for row in await over_ids(tx, _EARLIER, ids)}
