"""The SQL of waits. Each side commits its keys first and looks for the other's afterwards."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import text

from recado.messages.text import dump_json
from recado.rules.runs import Signal
from recado.runtime.budget import MOST_BYTES, MOST_ROWS, Budget
from recado.store.sql import Tx, over_ids, over_rows
from recado_workflow.engine.state import Run
from recado_workflow.engine.waiting import Answer, open_waits, wait_rows

MOST_LOADED = MOST_BYTES // 2
"""The bytes of answers, or of signals, that one statement loads."""

_OPEN = text("""
    INSERT INTO waits (run_id, visit, key, since, deadline)
    SELECT * FROM json_to_recordset(:rows)
        AS r(run_id uuid, visit int, key uuid, since timestamptz, deadline timestamptz)
""")
_CLOSE = text("""
    DELETE FROM waits WHERE ctid = ANY(ARRAY(
        SELECT w.ctid FROM json_to_recordset(:rows) AS r(run_id uuid, visit int), LATERAL (
            SELECT ctid FROM waits WHERE run_id = r.run_id AND visit = r.visit OFFSET 0) AS w))
""")
# Each event is loaded once. Those that cancel come first, then the earliest, up to `:most` bytes.
_ANSWERS = text("""
    WITH found AS (
        SELECT w.run_id, w.visit, w.key, first.event, first.time
        FROM json_to_recordset(:rows) AS w(
                run_id text, visit int, key uuid, since timestamptz, deadline timestamptz),
            LATERAL (
                SELECT event, time FROM event_keys
                WHERE key = w.key AND time BETWEEN w.since AND coalesce(w.deadline, 'infinity')
                  AND NOT ((SELECT CAST(:used AS jsonb)) -> w.run_id) ? CAST(event AS text)
                ORDER BY time, event LIMIT 1) AS first),
    sized AS (
        SELECT event, content, size,
               sum(size) OVER (ORDER BY cancels DESC, time, event) - size < :most AS fits
        FROM (SELECT event, time, bool_or(visit = 0) AS cancels FROM found GROUP BY 1, 2) AS f,
            LATERAL (
                SELECT coalesce(clear, body) AS content,
                       octet_length(CAST(coalesce(clear, body) AS text)) AS size
                FROM events WHERE key = f.event OFFSET 0) AS e)
    SELECT (SELECT json_agg(json_build_array(run_id, visit, key, event, time)) FROM found),
           json_object_agg(event, content) FILTER (WHERE fits), sum(size), bool_and(fits)
    FROM sized
""")
_LISTENING = text("""
    SELECT DISTINCT w.run_id
    FROM unnest(CAST(:ids AS uuid[])) AS e,
        LATERAL (SELECT key, time FROM event_keys WHERE event = e OFFSET 0) AS k,
        LATERAL (SELECT run_id FROM waits WHERE key = k.key AND since <= k.time OFFSET 0) AS w
    WHERE coalesce(w.run_id > CAST(:after AS uuid), true) ORDER BY 1 LIMIT :most
""")
_TAKE_DEADLINES = text("""
    DELETE FROM waits WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM waits WHERE key IS NULL AND deadline <= :watermark
        ORDER BY deadline LIMIT :most FOR UPDATE SKIP LOCKED))
    RETURNING run_id, visit
""")


async def open_(tx: Tx, rows: Sequence[dict[str, Any]]) -> None:
    await over_rows(tx, _OPEN, rows)


async def close(tx: Tx, visits: Sequence[tuple[str, int]]) -> None:
    await over_rows(tx, _CLOSE, [{"run_id": run_id, "visit": visit} for run_id, visit in visits])


async def answers(
    tx: Tx, runs: Sequence[Run], budget: Budget
) -> tuple[dict[str, list[Answer]], bool]:
    """For each key that the runs wait for, the earliest event that they haven't used.

    Also says whether these are all. A run that is alone gets large answers a few at a time.
    """
    found: dict[str, list[Answer]] = defaultdict(list)
    rows = [
        row
        for run in runs
        for visit, wait in open_waits(run).items()
        for row in wait_rows(run.id, visit, wait.unanswered())
        if "key" in row
    ]
    if not rows:
        return found, True
    used = dump_json({run.id: run.state.used for run in runs})
    [(matches, events, size, fit)] = await over_rows(
        tx, _ANSWERS, rows, used=used, most=MOST_LOADED
    )
    if size is None:
        return found, True
    budget.spend(size=size if fit else MOST_BYTES + 1)
    for run_id, visit, key, event_key, time in matches:
        if event := events.get(event_key):
            found[run_id].append(Answer(visit, key, event_key, datetime.fromisoformat(time), event))
    return found, fit


async def listening_for(tx: Tx, event_keys: Sequence[str], after: str | None = None) -> list[str]:
    """The runs that these stored events may answer or cancel: `MOST_ROWS` at most, in order."""
    rows = await over_ids(tx, _LISTENING, event_keys, after=after, most=MOST_ROWS)
    return [row[0] for row in rows]


async def take_deadlines(tx: Tx, watermark: datetime, most: int) -> list[Signal]:
    rows = await tx.execute(_TAKE_DEADLINES, {"watermark": watermark, "most": most})
    return [{"run_id": run_id, "kind": "deadline", "visit": visit} for run_id, visit in rows]
