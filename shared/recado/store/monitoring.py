"""Heartbeats, each queue's minutes, and counts that cost the same however much is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import text

from recado.messages.text import dump_json
from recado.rules.queues import TOPIC_QUEUES, Backlog, lane_queue
from recado.store import tasks
from recado.store.sql import Tx, over_rows

RETENTION = timedelta(days=3)
MOST_DUE = 100_000
"""Counting stops here, for each lane and priority."""
MOST_FAILURES = 20_000
"""Only so many of the newest are counted."""


@dataclass(frozen=True, slots=True)
class Cause:
    cause: str
    listed: int
    last_hour: int
    newest_at: datetime


@dataclass(frozen=True, slots=True)
class Pause:
    lane: str
    reason: str
    paused_at: datetime


_BEAT = text("""
    INSERT INTO heartbeats
    SELECT id, service, host, version, now(), now(), loops, serves, stuck, stalls
    FROM json_to_record(:row) AS r(
        id uuid, service text, host text, version text, loops json, serves json, stuck json,
        stalls json)
    ON CONFLICT (id) DO UPDATE
    SET seen_at = now(), loops = excluded.loops, serves = excluded.serves, stuck = excluded.stuck,
        stalls = excluded.stalls
""")
_LEAVE = text("DELETE FROM heartbeats WHERE id = :id")
_ADD_TO_MINUTE = text("""
    INSERT INTO queue_minutes AS m
    SELECT date_trunc('minute', now()), queue, coalesce(handled, 0), coalesce(total_wait, 0),
           longest_wait, waiting, oldest_age
    FROM json_to_recordset(:rows) AS r(
        queue text, handled bigint, total_wait float, longest_wait float, waiting bigint,
        oldest_age float)
    ORDER BY queue
    ON CONFLICT (minute, queue) DO UPDATE
    SET handled = m.handled + excluded.handled, total_wait = m.total_wait + excluded.total_wait,
        longest_wait = greatest(m.longest_wait, excluded.longest_wait),
        waiting = greatest(m.waiting, excluded.waiting),
        oldest_age = greatest(m.oldest_age, excluded.oldest_age)
""")
_SAVE_LAGS = text("""
    INSERT INTO lags
    SELECT *, now() FROM json_to_recordset(:rows) AS r(queue text, waiting bigint, oldest_age float)
    ORDER BY queue
    ON CONFLICT (queue) DO UPDATE
    SET waiting = excluded.waiting, oldest_age = excluded.oldest_age, sampled_at = now()
""")
_DUE = text("""
    SELECT l, p, due.* FROM unnest(CAST(:lanes AS text[])) AS l, generate_series(0, 2) AS p,
    LATERAL (
        SELECT count(*), date_part('epoch', now() - min(due_at)) FROM (
            (SELECT due_at FROM tasks WHERE lane = l AND priority = p AND due_at <= now()
             ORDER BY due_at LIMIT :most)
            UNION ALL
            (SELECT was_due_at FROM tasks
             WHERE lane = l AND priority = p AND was_due_at IS NOT NULL AND due_at > now()
             ORDER BY was_due_at LIMIT :most)
            ORDER BY due_at LIMIT :most) AS oldest) AS due
""")
_CAUSES = text("""
    SELECT cause, count(*), count(*) FILTER (WHERE failed_at > now() - interval '1 hour'),
           max(failed_at)
    FROM (SELECT cause, failed_at FROM failures ORDER BY failed_at DESC LIMIT :most) AS newest
    GROUP BY cause ORDER BY 2 DESC, cause
""")
# A pause ends with a probe, so one whose tasks have all gone stays. It holds nothing up.
_PAUSES = text("""
    SELECT name, reason, paused_at FROM lanes
    WHERE (SELECT min(lane) FROM tasks WHERE lane >= name) = name ORDER BY name
""")


async def beat(tx: Tx, replica: Mapping[str, Any]) -> None:
    await tx.execute(_BEAT, {"row": dump_json(replica)})


async def leave(tx: Tx, replica_id: str) -> None:
    await tx.execute(_LEAVE, {"id": replica_id})


async def add_to_minute(tx: Tx, rows: Sequence[object]) -> None:
    """Counts add up. Of waits, backlogs and ages, the minute keeps the greatest."""
    await over_rows(tx, _ADD_TO_MINUTE, rows)


async def save_backlogs(tx: Tx, backlogs: Sequence[Backlog]) -> None:
    await over_rows(tx, _SAVE_LAGS, [each for each in backlogs if each.queue in TOPIC_QUEUES])
    await add_to_minute(tx, backlogs)


async def lane_backlogs(tx: Tx) -> list[Backlog]:
    """The due tasks that nobody holds, for every lane that has a task."""
    found: dict[str, Backlog] = {}
    rows = await tx.execute(_DUE, {"lanes": await tasks.lanes_in_use(tx), "most": MOST_DUE})
    for lane, priority, waiting, age in rows:
        queue = lane_queue(lane, priority)
        others = found.get(queue, Backlog(queue, 0, 0))
        found[queue] = Backlog(queue, others.waiting + waiting, max(others.oldest_age, age or 0))
    return list(found.values())


async def causes(tx: Tx) -> list[Cause]:
    return [Cause(*row) for row in await tx.execute(_CAUSES, {"most": MOST_FAILURES})]


async def pauses(tx: Tx) -> list[Pause]:
    return [Pause(*row) for row in await tx.execute(_PAUSES)]
