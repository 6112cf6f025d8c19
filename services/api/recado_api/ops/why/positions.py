"""From a Kafka position to the event that was there."""

import re

from sqlalchemy import text

from recado.messages.topics import EVENT_TOPICS
from recado.store.sql import Tx

_POSITION = re.compile(r"([A-Za-z0-9._-]+)\s*/\s*([0-9]{1,9})\s*/\s*([0-9]{1,19})")
_SPACING = 100
_LOOKED_FOR = 5  # Each way, since transaction markers leave gaps among the offsets.

# An index of every position would slow every event. `trace_milestones` has each hundredth offset,
# and a partition is read in order, so the two around a position bound its time.
_MILESTONES = "FROM trace WHERE (type IS NULL OR record LIKE '%00') AND record"
_BOUNDS = text(f"""
    SELECT max(at) FILTER (WHERE early), min(at) FILTER (WHERE NOT early)
    FROM (SELECT min(at) AS at, record = ANY(CAST(:before AS text[])) AS early
          {_MILESTONES} = ANY(CAST(:around AS text[])) AND type IS NOT NULL GROUP BY record) AS m
""")
_LISTED = text(f"SELECT event_id, source {_MILESTONES} = :record LIMIT 1")
_BETWEEN = text("""
    SELECT event_id, source FROM trace
    WHERE record = :record AND at >= coalesce(:since, timestamptz '-infinity')
      AND at <= coalesce(:until, timestamptz 'infinity') LIMIT 1
""")


async def event_at(tx: Tx, given: str, prefix: str) -> tuple[str, str | None] | None:
    """The id and source at `topic/partition/offset`. The topic's prefix may be left out."""
    if not (parts := _POSITION.fullmatch(given)):
        return None
    topic = (
        parts[1]
        if parts[1].startswith(prefix) and parts[1] not in EVENT_TOPICS
        else prefix + parts[1]
    )
    partition, offset = f"{topic}/{int(parts[2])}", int(parts[3])
    record = {"record": f"{partition}/{offset}"}
    if found := (await tx.execute(_LISTED, record)).first():
        return found.event_id, found.source
    floor = offset - offset % _SPACING
    before = [f"{partition}/{floor - n * _SPACING}" for n in range(_LOOKED_FOR)]
    after = [f"{partition}/{floor + (n + 1) * _SPACING}" for n in range(_LOOKED_FOR)]
    bounds = (await tx.execute(_BOUNDS, {"before": before, "around": before + after})).one()
    # A rewind, or a topic that was made anew, can put it outside its bounds.
    for since, until in dict.fromkeys([tuple(bounds), (None, None)]):
        if found := (await tx.execute(_BETWEEN, record | {"since": since, "until": until})).first():
            return found.event_id, found.source
    return None
