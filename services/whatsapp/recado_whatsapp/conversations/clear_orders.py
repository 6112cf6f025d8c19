"""A message with secrets is kept in the clear only while a status may yet send it back."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import text

from recado.messages.whatsapp import Send
from recado.store.sql import Tx, over_ids, over_rows
from recado_whatsapp.conversations.messages import Message

AWAITING_STATUS = ("sent", "unknown")

_KEEP = text("""
    INSERT INTO clear_orders SELECT id, payload, least(too_late_at, now() + interval '1 hour')
    FROM json_to_recordset(:rows) AS r(id uuid, payload json, too_late_at timestamptz)
    ON CONFLICT (id) DO UPDATE SET payload = excluded.payload, kept_until = excluded.kept_until
""")
_LOAD = text("SELECT payload FROM clear_orders WHERE id = :id")
# `sent` may be the last status there ever is, and a refusal that follows it follows at once.
_SHORTEN = text("""
    UPDATE clear_orders SET kept_until = least(kept_until, now() + interval '1 minute')
    WHERE id = ANY(:ids)
""")
_DROP = text("DELETE FROM clear_orders WHERE id = ANY(:ids)")
_SWEEP = text("""
    DELETE FROM clear_orders WHERE id = ANY(ARRAY(
        SELECT id FROM clear_orders WHERE kept_until <= now() LIMIT 50000 FOR UPDATE SKIP LOCKED))
""")


async def keep(tx: Tx, sends: Sequence[Send]) -> None:
    rows = [
        {
            "id": send.id,
            "payload": send.model_dump(
                mode="json", exclude_defaults=True, exclude={"step", "answer_within"}
            ),
            "too_late_at": send.too_late_at,
        }
        for send in sends
    ]
    await over_rows(tx, _KEEP, rows)


async def load(tx: Tx, id_: str) -> dict[str, Any] | None:
    order: dict[str, Any] | None = await tx.scalar(_LOAD, {"id": id_})
    return order


async def release(tx: Tx, changed: Collection[Message], reported: Collection[Message]) -> None:
    """Drop those that a new state makes needless, and soon those `reported` as sent."""
    await over_ids(tx, _SHORTEN, [m.id for m in reported if m.resend is None and m.state == "sent"])
    needless = [m.id for m in changed if m.resend is None and m.state not in AWAITING_STATUS]
    await over_ids(tx, _DROP, needless)


async def sweep(tx: Tx) -> None:
    await tx.execute(_SWEEP)
