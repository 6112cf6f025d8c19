"""The SQL of the event history, and of the keys by which waits find events in it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from pydantic_core import from_json
from sqlalchemy import text

from recado.messages.ids import derive
from recado.rules.matching import Shape, keys_in
from recado.store.sql import Tx, over_ids, over_rows

_MOST_BACKFILLED = 50_000

_STORE = text("""
    INSERT INTO events (key, type, time, body, clear)
    SELECT * FROM json_to_recordset(:rows)
        AS r(key uuid, type text, time timestamptz, body json, clear json)
    ON CONFLICT DO NOTHING
""")
_INDEX = text("""
    INSERT INTO event_keys (key, time, event)
    SELECT * FROM json_to_recordset(:rows) AS r(key uuid, time timestamptz, event uuid)
    ORDER BY key, time, event ON CONFLICT DO NOTHING
""")
_REGISTER = text("""
    INSERT INTO shapes (id, type, paths, version)
    SELECT *, :version FROM json_to_recordset(:rows) AS r(id uuid, type text, paths json)
    ON CONFLICT (id) DO UPDATE SET version = greatest(shapes.version, excluded.version)
    RETURNING type, paths, xmax = 0
""")
_SHAPES = text("SELECT type, paths FROM shapes")
_STORED = text("SELECT key, type, time, coalesce(clear, body) FROM events WHERE key = ANY(:ids)")
_RECENT = text("""
    SELECT key, time, CAST(coalesce(clear, body) AS text) FROM events
    WHERE type = :type AND time > now() - interval '1 day' ORDER BY time DESC LIMIT :most
""").execution_options(yield_per=32)


async def store(tx: Tx, events: Sequence[dict[str, Any]], keys: Sequence[dict[str, Any]]) -> None:
    await over_rows(tx, _STORE, events)
    await over_rows(tx, _INDEX, keys)


def key_rows(
    event_key: str, time: object, event: dict[str, Any], shapes: Collection[Shape]
) -> Iterator[dict[str, Any]]:
    for shape in shapes:
        for key in keys_in(event, shape):
            yield {"key": key, "time": time, "event": event_key}


async def register(tx: Tx, version: int, wanted: Collection[Shape]) -> dict[str, list[Shape]]:
    """Add a version's shapes, and return by type those of every version that may have runs.

    Recent events get the keys of a new shape, since a late trigger may still want them.
    """
    rows = [{"id": derive(s.type, *s.paths), **s._asdict()} for s in sorted(wanted)]
    for event_type, paths, is_new in await over_rows(tx, _REGISTER, rows, version=version):
        if is_new:
            await _backfill(tx, Shape(event_type, tuple(paths)))
    shapes: dict[str, list[Shape]] = {}
    for event_type, paths in await tx.execute(_SHAPES):
        shapes.setdefault(event_type, []).append(Shape(event_type, tuple(paths)))
    return shapes


async def index_again(
    tx: Tx, event_keys: Sequence[str], shapes: Mapping[str, Collection[Shape]]
) -> None:
    keys = [
        row
        for key, event_type, time, body in await over_ids(tx, _STORED, event_keys)
        for row in key_rows(key, time, body, shapes.get(event_type, ()))
    ]
    await over_rows(tx, _INDEX, keys)


async def _backfill(tx: Tx, shape: Shape) -> None:
    recent = await tx.stream(_RECENT, {"type": shape.type, "most": _MOST_BACKFILLED})
    keys = [
        row
        async for key, time, body in recent
        for row in key_rows(key, time, from_json(body), [shape])
    ]
    await over_rows(tx, _INDEX, keys)
