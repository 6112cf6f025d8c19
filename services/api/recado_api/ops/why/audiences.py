"""What the trace leaves out of a fan-out to stay small: its progress, and each inbox item."""

from sqlalchemy import text

from recado.messages.addresses import Recipient
from recado.messages.ids import derive
from recado.store.sql import Tx
from recado_api.ops import fanouts
from recado_api.ops.why.timeline import Step

_ITEM = text("SELECT created_at FROM notifications WHERE id = :id")


async def steps(tx: Tx, event_id: str, to: str | None) -> list[tuple[str, Step]]:
    """Each with its event's source."""
    found = []
    for fanout in await fanouts.of_event(tx, event_id):
        name, source, at = fanout.notification, fanout.source, fanout.updated_at
        if to is not None:
            item = derive(derive(source, event_id), name, Recipient(to, {}).identity, "inbox")
            if written := await tx.scalar(_ITEM, {"id": item}):
                about = {"notification": name, "to": to, "channel": "inbox"}
                found.append((source, Step(written, written, "notifier", "done", None, about)))
        what = f"fan-out {fanout.id[:13]} {fanout.state}"
        found.append((source, Step(at, at, "notifier", what, fanout.progress, fanout.about)))
    return found
