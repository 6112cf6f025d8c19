"""The inbox. An item is written with its event's receipt, so it needs no task."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import text

from recado.store import live
from recado.store.commits import pending
from recado.store.sql import Tx, over_rows

_WRITE = text("""
    INSERT INTO notifications (id, recipient_id, type, data, on_read, event_id, secrets)
    SELECT * FROM json_to_recordset(:rows) AS r(
        id uuid, recipient_id text, type text, data json, on_read json, event_id text, secrets json)
    ON CONFLICT DO NOTHING
""")


async def write(tx: Tx, items: Sequence[dict[str, Any]]) -> None:
    await over_rows(tx, _WRITE, items)
    if items:
        changes = ((item["recipient_id"], item["id"]) for item in items)
        pending(tx).hints.append(lambda after: live.announce(after, changes))
