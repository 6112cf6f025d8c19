"""The SQL of delays, throttles, digests and fallbacks. Rows are locked in order of key."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Row, text

from recado.messages.cancels import CANCELLABLE, Cancellable
from recado.rules.cancels import whole
from recado.rules.digests import MOST_EVENTS
from recado.store import cancels
from recado.store.sql import Tx, over_ids, over_rows
from recado_notifier.rules.digest import Window
from recado_notifier.rules.fallback import Earlier
from recado_notifier.rules.throttle import Tally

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
_CANCELLABLE = text("""
    SELECT digest, seq, payload -> 'cancel_on' FROM digest_entries
    WHERE digest = ANY(:ids) AND json_typeof(payload -> 'cancel_on') = 'array'
""")
_DROP_ENTRIES = text("""
    DELETE FROM digest_entries e
    USING json_to_recordset(:rows) AS r(digest uuid, seq bigint, reason text)
    WHERE (e.digest, e.seq) = (r.digest, r.seq) RETURNING e.digest, event_id, source, r.reason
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


async def cancellable_entries(tx: Tx, ids: Sequence[str]) -> dict[tuple[str, int], Cancellable]:
    """By digest and place, what can cancel the entries of these digests."""
    rows = await over_ids(tx, _CANCELLABLE, ids)
    return {(digest, seq): CANCELLABLE.validate_python(stored) for digest, seq, stored in rows}


async def close(tx: Tx, keys: Mapping[str, str]) -> None:
    """Let no more events join these digests, given as id and key. It waits for those joining."""
    await over_rows(tx, _CLOSE, [{"id": id_, "key": key} for id_, key in keys.items()])


async def drop_cancelled(tx: Tx, ids: Sequence[str]) -> Sequence[Row[*tuple[Any, ...]]]:
    """Returns each dropped entry's `digest`, `event_id`, `source` and `reason`."""
    found = await cancels.reasons(tx, await cancellable_entries(tx, ids))
    rows = [
        {"digest": digest, "seq": seq, "reason": reason}
        for (digest, seq), reasons in found.items()
        if (reason := whole(reasons))
    ]
    return await over_rows(tx, _DROP_ENTRIES, rows)


async def take_entries(tx: Tx, ids: Sequence[str]) -> dict[str, list[Row[*tuple[Any, ...]]]]:
    """Of digests that are closed, newest first. Old ones have no payload."""
    entries = defaultdict(list)
    for row in await over_ids(tx, _TAKE_ENTRIES, ids):
        entries[row.digest].append(row)
    return entries


async def earlier(tx: Tx, ids: Sequence[str]) -> dict[str, Earlier]:
    return {row[0]: Earlier(*row[1:]) for row in await over_ids(tx, _EARLIER, ids)}
