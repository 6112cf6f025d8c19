"""A long line of tasks with one key is parked behind its first, so that claims don't rescan it.

A parked task keeps its due time in `was_due_at`, and its first has `leads` set. However that one
leaves the line, the trigger `tasks_next_in_line` makes the next one due and has it lead.
"""

from sqlalchemy import text

from recado.store.sql import Tx, over_ids

BATCH = 1000
"""How many of a priority's oldest due tasks one pass looks at."""

_WORTH_PARKING = 50

_BLOCKED = text(f"""
    SELECT t.id, first.id FROM generate_series(0, 2) AS p, LATERAL (
        SELECT id, key, lease FROM tasks WHERE lane = :lane AND priority = p AND due_at <= now()
        ORDER BY due_at LIMIT {BATCH}) AS t, LATERAL (
        SELECT id FROM tasks WHERE lane = :lane AND key = t.key ORDER BY seq LIMIT 1) AS first
    WHERE t.key IS NOT NULL AND t.lease IS NULL AND first.id <> t.id
      AND (SELECT min(key) FROM tasks WHERE lane = :lane AND key IS NOT NULL) IS NOT NULL
""")
# Whoever removes a first must wait for this, and so its trigger finds those parked behind it.
_LEAD = text("""
    UPDATE tasks SET leads = true WHERE id = ANY(ARRAY(
        SELECT id FROM tasks WHERE id = ANY(:ids) FOR UPDATE SKIP LOCKED))
    RETURNING id
""")
_PARK = text("""
    UPDATE tasks SET was_due_at = least(was_due_at, due_at), due_at = now() + interval '1 hour'
    WHERE id = ANY(ARRAY(
        SELECT id FROM tasks t WHERE id = ANY(:ids) AND lease IS NULL AND (
            SELECT id <> t.id AND id = ANY(CAST(:firsts AS uuid[])) FROM tasks
            WHERE lane = t.lane AND key = t.key ORDER BY seq LIMIT 1)
        FOR UPDATE SKIP LOCKED))
    RETURNING id
""")


async def park_blocked(tx: Tx, lane: str) -> int:
    """Park due tasks that wait for an earlier one of their key, and return how many."""
    blocked = (await tx.execute(_BLOCKED, {"lane": lane})).all()
    if len(blocked) < _WORTH_PARKING:
        return 0
    firsts = [row.id for row in await over_ids(tx, _LEAD, list({first for _, first in blocked}))]
    return len(await over_ids(tx, _PARK, [id_ for id_, _ in blocked], firsts=firsts))
