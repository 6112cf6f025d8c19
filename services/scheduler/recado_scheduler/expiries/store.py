"""Finding what is due.

The index holds pending items by stage and date, and no notice's time is stored. So a tick reads
only what is due, and an edit of the definitions has nothing to rewrite.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Row, text

from recado.definitions.documents import read_document
from recado.rules.expiries import BEFORE_ANY_EVENT, Item
from recado.store.expiries import COLUMNS
from recado.store.sql import Tx

_PENDING = "expiry = :expiry AND NOT cancelled AND stage >= interval '0'"

STAGES = text(f"""
    WITH RECURSIVE stages AS (
        (SELECT stage, expires_at FROM tracked WHERE {_PENDING} ORDER BY 1, 2 LIMIT 1)
        UNION ALL
        SELECT next.* FROM stages, LATERAL (
            SELECT stage, expires_at FROM tracked WHERE {_PENDING} AND stage > stages.stage
            ORDER BY 1, 2 LIMIT 1) AS next)
    SELECT * FROM stages
""")
_MOST_BYTES = 2_000_000
_DUE = f"""
    SELECT *, coalesce(octet_length(CAST(data AS text)), 0)
              + coalesce(octet_length(CAST(start_data AS text)), 0) AS size
    FROM tracked
    WHERE {_PENDING} AND stage = :stage AND expires_at <= :horizon AND seen_at <= :watermark
    ORDER BY expires_at LIMIT :most FOR UPDATE SKIP LOCKED
"""
DUE = text(f"""
    SELECT {COLUMNS} FROM (
        SELECT *, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM ({_DUE}) AS due
    ) AS sized WHERE before < {_MOST_BYTES}
""")
_MENTIONS = text("""
    SELECT file, min(applied_at)
    FROM versions, coalesce(files ->> 'expiries.yaml', files ->> 'expiries.yml') AS file
    WHERE EXISTS (SELECT FROM unnest(CAST(:names AS text[])) AS n WHERE strpos(file, n) > 0)
    GROUP BY 1 ORDER BY 2
""")
_OPEN_SWEEP = text("""
    SELECT id, last_at FROM firings
    WHERE outcome = 'sweeping' AND schedule = :schedule AND last_at <= :watermark
    ORDER BY last_at LIMIT 1 FOR UPDATE SKIP LOCKED
""")
_COUNT = text("""
    UPDATE firings SET expired = coalesce(expired, 0) + :more, outcome = :outcome
    WHERE id = :id RETURNING expired
""")


async def stages(tx: Tx, expiry: str) -> Sequence[Row[*tuple[Any, ...]]]:
    """Each stage that has items, with the earliest date among them."""
    return (await tx.execute(STAGES, {"expiry": expiry})).all()


async def claim(
    tx: Tx, expiry: str, stage: timedelta, horizon: datetime, watermark: datetime, most: int
) -> list[Item]:
    """An item changed after the watermark waits: what undoes that change may be unread."""
    which = {"expiry": expiry, "stage": stage, "horizon": horizon, "watermark": watermark}
    return [Item(*row) for row in await tx.execute(DUE, which | {"most": most})]


async def defined_at(tx: Tx, names: Sequence[str]) -> datetime:
    """When the first version that has an expiry of one of these names was applied."""
    mentions = await tx.execute(_MENTIONS, {"names": list(names)})
    having = (
        at for file, at in mentions if {*names} & {*(read_document("expiries", file)[0] or ())}
    )
    return next(having, BEFORE_ANY_EVENT)


async def open_sweep(tx: Tx, schedule: str, watermark: datetime) -> Row[*tuple[Any, ...]] | None:
    return (await tx.execute(_OPEN_SWEEP, {"schedule": schedule, "watermark": watermark})).first()


async def count_swept(tx: Tx, firing_id: str, more: int, *, ended: bool) -> int:
    outcome = "swept" if ended else "sweeping"
    return int(await tx.scalar(_COUNT, {"id": firing_id, "more": more, "outcome": outcome}))
