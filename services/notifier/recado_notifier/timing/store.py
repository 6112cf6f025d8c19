"""The SQL of delays, throttles, digests and fallbacks. Rows are locked in order of key."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Row, text

from recado.messages.cancels import CANCELLABLE, Cancellable, CancelOn
from recado.rules.cancels import whole
from recado.rules.digests import MOST_CHARACTERS, MOST_EVENTS
from recado.runtime.budget import MOST_ROWS
from recado.store import cancels
from recado.store.sql import Tx, over_ids, over_rows
from recado_notifier.rules.digest import Window
from recado_notifier.rules.fallback import Earlier
from recado_notifier.rules.throttle import Tally
from recado_notifier.timing import digest_events

Rows = Sequence[Row[*tuple[Any, ...]]]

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
    INSERT INTO digest_entries (digest, event_id, source, time, recipient_id, payload, event, size)
    SELECT * FROM json_to_recordset(:rows) AS r(
        digest uuid, event_id text, source text, time timestamptz, recipient_id text, payload json,
        event uuid, size int)
""")
_CLOSE = text("""
    DELETE FROM digests WHERE key IN (
        SELECT d.key FROM digests d JOIN json_to_recordset(:rows) AS r(key uuid, id uuid)
            ON d.key = r.key AND d.id = r.id
        ORDER BY d.key FOR UPDATE OF d)
""")
_READERS = text("""
    SELECT DISTINCT digest, reader #>> '{}'
    FROM digest_entries, jsonb_path_query(
        CAST(payload -> 'cancel_on' AS jsonb), '$[*][*].reader ? (@ != null)') AS reader
    WHERE digest = ANY(:ids) AND strpos(CAST(payload AS text), '"reader"') > 0
""")
# An entry of the previous release has no size, and holds its event however large that is.
_WEIGH = text(f"""
    SELECT count(*), coalesce(sum(size), 0) FROM (
        SELECT CASE WHEN event IS NULL THEN coalesce(size, octet_length(CAST(payload AS text))) END
            AS size
        FROM digest_entries WHERE digest = ANY(:ids) LIMIT {MOST_ROWS + 1}) AS entries
""")
_CANCELLABLE = text(f"""
    SELECT digest, seq, payload -> 'cancel_on' FROM digest_entries
    WHERE digest = ANY(:ids) AND seq > :after AND json_typeof(payload -> 'cancel_on') = 'array'
    ORDER BY digest, seq LIMIT {MOST_ROWS}
""")
_DROP_ENTRIES = text("""
    DELETE FROM digest_entries e
    USING json_to_recordset(:rows) AS r(digest uuid, seq bigint, reason text)
    WHERE (e.digest, e.seq) = (r.digest, r.seq) RETURNING e.digest, event_id, source, r.reason
""")
_SHOWN = text(f"""
    WITH d AS MATERIALIZED (
        SELECT id, (SELECT count(*) FROM digest_entries WHERE digest = id) AS total
        FROM unnest(CAST(:ids AS uuid[])) AS id)
    SELECT d.id AS digest, total, event, size, payload FROM d, LATERAL (
        SELECT *, row_number() OVER newest AS place, sum(size) OVER newest AS so_far FROM (
            SELECT time, seq, event, payload,
                   coalesce(size, length(CAST(payload -> 'event' AS text))) AS size
            FROM (SELECT * FROM digest_entries WHERE digest = d.id
                  ORDER BY time DESC, seq DESC LIMIT {MOST_EVENTS}) AS few) AS sized
        WINDOW newest AS (ORDER BY time DESC, seq DESC)) AS entries
    WHERE place = 1 OR so_far <= {MOST_CHARACTERS} ORDER BY d.id, place
""")
_TAKE_ENTRIES = text(f"""
    DELETE FROM digest_entries WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM digest_entries WHERE digest = ANY(:ids) LIMIT {MOST_ROWS}))
    RETURNING digest, event_id, source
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


async def save_windows(
    tx: Tx, windows: Mapping[str, Window], entries: Sequence[dict[str, Any]]
) -> None:
    rows = [{"key": key, "id": w.id, "closes_at": w.closes_at} for key, w in windows.items()]
    await over_rows(tx, _SAVE_WINDOWS, rows)
    await digest_events.store_apart(tx, entries)
    await over_rows(tx, _ADD_ENTRIES, entries)


async def readers(tx: Tx, ids: Sequence[str]) -> dict[str, Cancellable]:
    """For each of these digests, the services that read what may cancel its entries."""
    found: dict[str, list[list[CancelOn]]] = {id_: [] for id_ in ids}
    for digest, reader in await over_ids(tx, _READERS, ids):
        found[digest].append([CancelOn(keys=[], reader=reader)])
    return dict(found)


async def weigh(tx: Tx, ids: Sequence[str]) -> tuple[int, int]:
    """The number of entries, up to one more than `MOST_ROWS`, and the size of their events."""
    [(rows, size)] = await over_ids(tx, _WEIGH, ids)
    return rows, size


async def close(tx: Tx, keys: Mapping[str, str]) -> None:
    """Let no more events join these digests, given as id and key. It waits for those joining."""
    await over_rows(tx, _CLOSE, [{"id": id_, "key": key} for id_, key in keys.items()])


async def drop_cancelled(tx: Tx, ids: Sequence[str], after: int) -> tuple[Rows, int | None]:
    """Look at `MOST_ROWS` entries at most, of those after that `seq`.

    Returns each dropped entry's `digest`, `event_id`, `source` and `reason`, and the last `seq`
    if there may be more to look at.
    """
    entries = await over_ids(tx, _CANCELLABLE, ids, after=after)
    ways = {(digest, seq): CANCELLABLE.validate_python(stored) for digest, seq, stored in entries}
    rows = [
        {"digest": digest, "seq": seq, "reason": reason}
        for (digest, seq), reasons in (await cancels.reasons(tx, ways)).items()
        if (reason := whole(reasons))
    ]
    last = entries[-1].seq if len(entries) == MOST_ROWS else None
    return await over_rows(tx, _DROP_ENTRIES, rows), last


async def shown_entries(tx: Tx, ids: Sequence[str]) -> Mapping[str, Rows]:
    """By digest, the entries that its templates see, newest first, each with their `total`."""
    entries = defaultdict(list)
    for row in await over_ids(tx, _SHOWN, ids):
        entries[row.digest].append(row)
    return entries


async def take_entries(tx: Tx, ids: Sequence[str]) -> Rows:
    """Delete `MOST_ROWS` at most, and return the `digest`, `event_id` and `source` of each."""
    return await over_ids(tx, _TAKE_ENTRIES, ids)


async def earlier(tx: Tx, ids: Sequence[str]) -> dict[str, Earlier]:
    return {row[0]: Earlier(*row[1:]) for row in await over_ids(tx, _EARLIER, ids)}
