"""The SQL behind an end user's routes. Every statement is confined to one recipient."""

from sqlalchemy import text

from recado.rules import outbox
from recado.rules.tasks import LIFETIME
from recado.store.sql import Tx

# As Laravel prints a date. Sessions are in UTC.
_DATE = """'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'"""
ITEM = f"""
    id, type, data -> 'title' AS title, data -> 'body' AS body, data,
    to_char(read_at, {_DATE}) AS read_at, to_char(created_at, {_DATE}) AS created_at
"""

_UNREAD = text("SELECT count(*) FROM notifications WHERE recipient_id = :user AND read_at IS NULL")
# An item whose notification has `outcomes: read` carries its event, to go when it is first read.
_TELL = f"""
    INSERT INTO tasks (id, kind, lane, priority, payload, due_at, expires_at)
    SELECT CAST(on_read -> 'value' ->> 'id' AS uuid), 'message', '{outbox.LANE}', 1,
           CAST(jsonb_set(CAST(on_read AS jsonb), ARRAY['value', 'time'], to_jsonb(now())) AS json),
           now(), now() + interval '{LIFETIME.total_seconds()} seconds'
    FROM marked WHERE on_read IS NOT NULL AND read_at = now() ON CONFLICT DO NOTHING
"""
_MARK = text(f"""
    WITH marked AS (
        UPDATE notifications SET read_at = coalesce(read_at, now())
        WHERE id = :id AND recipient_id = :user RETURNING *),
    told AS ({_TELL})
    SELECT to_json(item) FROM (SELECT {ITEM} FROM marked) AS item
""")
# Locked in a fixed order, or two tabs could deadlock.
_MARK_ALL = text(f"""
    WITH marked AS (
        UPDATE notifications SET read_at = now() WHERE id = ANY(ARRAY(
            SELECT id FROM notifications WHERE recipient_id = :user AND read_at IS NULL
            ORDER BY id FOR UPDATE))
        RETURNING read_at, on_read),
    told AS ({_TELL})
    SELECT count(*) FROM marked
""")
_DELETE = text("DELETE FROM notifications WHERE id = :id AND recipient_id = :user RETURNING true")


async def unread(tx: Tx, user: str) -> int:
    return int(await tx.scalar(_UNREAD, {"user": user}))


async def mark_read(tx: Tx, user: str, item_id: str) -> object:
    """The item, or None if the user has no such item."""
    return await tx.scalar(_MARK, {"user": user, "id": item_id})


async def mark_all_read(tx: Tx, user: str) -> int:
    return int(await tx.scalar(_MARK_ALL, {"user": user}))


async def delete(tx: Tx, user: str, item_id: str) -> bool:
    return bool(await tx.scalar(_DELETE, {"user": user, "id": item_id}))
