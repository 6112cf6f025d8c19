"""Writing imported items. An id is brought once; after that, only its read mark and times are."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import text

from recado.store import recipients
from recado.store.sql import Tx, over_rows

_ROWS = """json_to_recordset(:rows) AS r(
    id uuid, recipient_id text, type text, data json, read_at timestamptz, created_at timestamptz
)"""
_WRITE = text(f"""
    WITH r AS (SELECT * FROM {_ROWS}),
    new AS (INSERT INTO imported SELECT id FROM r ORDER BY id ON CONFLICT DO NOTHING RETURNING id),
    written AS (
        INSERT INTO notifications (id, recipient_id, type, data, read_at, created_at)
        SELECT r.* FROM r JOIN new USING (id) ON CONFLICT DO NOTHING RETURNING id),
    marked AS (
        UPDATE notifications n SET read_at = r.read_at FROM r
        WHERE n.id = r.id AND n.read_at IS NULL AND r.read_at IS NOT NULL RETURNING n.id)
    SELECT id, 'imported' AS change FROM written UNION ALL SELECT id, 'marked_read' FROM marked
""")
# A read mark that came from Laravel is off as its item is, give or take a change of the clocks.
_CORRECT = text(f"""
    UPDATE notifications n SET created_at = r.created_at, read_at = CASE
        WHEN abs(extract(epoch FROM r.read_at - n.read_at - (r.created_at - n.created_at)))
            IN (0, 3600) THEN r.read_at ELSE n.read_at END
    FROM {_ROWS} WHERE n.id = r.id AND n.created_at <> r.created_at RETURNING n.id
""")


async def write(tx: Tx, items: Sequence[dict[str, Any]], *, correct_times: bool) -> Counter[str]:
    """How many were `imported`, `marked_read`, `corrected`, `unchanged` and of `erased` people."""
    if not items:
        return Counter()
    ids, since = {item["recipient_id"] for item in items}, min(i["created_at"] for i in items)
    erased = await recipients.erased_at(tx, ids, since)
    kept = [
        item
        for item in items
        if (at := erased.get(item["recipient_id"])) is None or at < item["created_at"]
    ]
    corrected = await over_rows(tx, _CORRECT, kept) if correct_times else []
    changes = {row.id: "corrected" for row in corrected}
    changes |= {row.id: row.change for row in await over_rows(tx, _WRITE, kept)}
    others = Counter(unchanged=len(kept) - len(changes), erased=len(items) - len(kept))
    return Counter(changes.values()) + others
