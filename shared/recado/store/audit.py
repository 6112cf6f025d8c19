"""What operators did, written in the transaction that did it."""

from collections.abc import Iterable

from sqlalchemy import text

from recado.messages.text import dump_json
from recado.store.sql import Tx, over_rows

_RECORD = text("INSERT INTO audit (actor, action, detail) VALUES (:actor, :action, :detail)")
_RECORD_EACH = text("""
    INSERT INTO audit (actor, action, detail)
    SELECT actor, :action, detail FROM json_to_recordset(:rows) AS r(actor text, detail json)
""")


async def record(tx: Tx, actor: str, action: str, **detail: object) -> None:
    await tx.execute(_RECORD, {"actor": actor, "action": action, "detail": dump_json(detail)})


async def record_each(tx: Tx, action: str, entries: Iterable[tuple[str, object]]) -> None:
    """One row for each actor and detail."""
    rows = ({"actor": actor, "detail": detail} for actor, detail in entries)
    await over_rows(tx, _RECORD_EACH, rows, action=action)
