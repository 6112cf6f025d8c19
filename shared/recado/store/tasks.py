"""The one queue of pending work. A lease is a token on the row, and holds until `due_at`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Row, text

from recado.rules.outcomes import Outcome
from recado.rules.retries import Finish, Verdict
from recado.rules.tasks import LIFETIME, NewTask
from recado.store import parcels
from recado.store.commits import pending
from recado.store.sql import Tx, over_ids, over_rows

WAKE_CHANNEL = "recado_wake"

MOST_CLAIMED_BYTES = 4_000_000
"""A claim ends with the task whose payload, or shared payload, reaches this."""


@dataclass(slots=True)
class Task:
    id: str
    payload: dict[str, Any]
    parcel: str | None
    version: int | None
    event_id: str | None
    source: str | None
    about: dict[str, Any] | None
    tries: int
    doubts: int
    reason: str | None
    """Why the previous attempt didn't finish it."""
    lease: str
    claimed_at: datetime
    expired: bool
    abandoned: bool
    """Another holder's lease ran out, so the attempt may or may not have been made."""
    priority: int = 1
    waited: float = 0
    """Seconds from when it fell due until this claim."""
    traceparent: str | None = None
    size: int = 0
    parcel_size: int = 0
    """The bytes of its own payload and of the shared one, as JSON."""
    unreadable: str | None = None
    """Why its payload is empty, if Postgres holds JSON that we can't parse."""
    context: Any = None
    """What the lane looked up for this attempt."""
    probe: bool = False
    """Its lane is paused, and this attempt tests the destination."""


@dataclass(slots=True)
class Settled:
    task: Task
    outcome: Outcome
    verdict: Verdict
    reason: str
    """The outcome's words, masked."""

    def beyond_doubt(self) -> "Settled":
        """As if no earlier attempt's outcome had been unknown."""
        if isinstance(self.verdict, Finish):
            return self
        return replace(self, verdict=replace(self.verdict, doubts=0))


_ADD = text("""
    INSERT INTO tasks (id, kind, lane, priority, key, payload, parcel, version, event_id, source,
                       about, traceparent, too_late_at, due_at, expires_at)
    SELECT id, kind, lane, coalesce(priority, 1), key, payload, parcel, version, event_id, source,
           about, traceparent, too_late_at,
           least(coalesce(due_at, clock_timestamp()), too_late_at),
           coalesce(too_late_at, greatest(due_at, now()) + :lifetime)
    FROM json_to_recordset(:rows) AS r(
        id uuid, kind text, lane text, priority smallint, key text, payload json, parcel uuid,
        version int, event_id text, source text, about json, due_at timestamptz,
        too_late_at timestamptz, traceparent text)
    ON CONFLICT DO NOTHING
""")

# Follows `chosen`. A shared payload counts once, with the first task that needs it.
_LEASE = """,
    numbered AS MATERIALIZED (
        SELECT ctid, lease, due_at, parcel, row_number() OVER () AS n,
               octet_length(CAST(payload AS text)) AS size FROM chosen),
    shared AS MATERIALIZED (
        SELECT parcel, min(n) AS first,
               (SELECT octet_length(CAST(payload AS text)) FROM parcels WHERE id = parcel) AS size
        FROM numbered WHERE parcel IS NOT NULL GROUP BY parcel),
    sized AS MATERIALIZED (
        SELECT ctid, lease, due_at, t.size, coalesce(s.size, 0) AS parcel_size,
               sum(t.size + CASE WHEN n = first THEN coalesce(s.size, 0) ELSE 0 END)
                   OVER (ORDER BY n ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
        FROM numbered t LEFT JOIN shared s USING (parcel))
    UPDATE tasks SET lease = :lease, due_at = now() + :length FROM sized
    WHERE tasks.ctid = ANY(ARRAY(SELECT ctid FROM sized)) AND tasks.ctid = sized.ctid
      AND coalesce(before, 0) < :most_bytes
    RETURNING id, CAST(payload AS text), parcel, version, event_id, source, about, tries, doubts,
              reason, tasks.lease, now(), expires_at <= now(),
              coalesce(sized.lease <> :lease, false), priority,
              greatest(0, date_part('epoch', now() - sized.due_at)), traceparent, size, parcel_size
"""
# After a restart of Postgres, holders get one lease's time to report what they did meanwhile.
_CLAIMING = f"""
    WITH chosen AS MATERIALIZED (
        SELECT due.* FROM unnest(CAST(:priorities AS smallint[])) AS p, LATERAL (
            SELECT ctid, lease, due_at, payload, parcel FROM tasks t
            WHERE lane = :lane AND priority = p AND due_at <= now()
              AND (lease IS NULL OR pg_postmaster_start_time() + :length <= now())
              AND (key IS NULL OR seq = (
                  SELECT min(seq) FROM tasks WHERE lane = t.lane AND key = t.key))
            {{which}} LIMIT :most FOR UPDATE SKIP LOCKED) AS due
        LIMIT :most)
    {_LEASE}
"""
_CLAIM = text(_CLAIMING.format(which="ORDER BY due_at"))
_CLAIM_NEWEST_UNTRIED = text(_CLAIMING.format(which="AND reason IS NULL ORDER BY due_at DESC"))
_CLAIM_EXPIRED = text(f"""
    WITH chosen AS MATERIALIZED (
        SELECT ctid, lease, due_at, payload, parcel FROM tasks
        WHERE lane = :lane AND expires_at <= now() AND lease IS NULL
        LIMIT :most FOR UPDATE SKIP LOCKED)
    {_LEASE}
""")
_RENEW = text("""
    UPDATE tasks SET due_at = now() + :length WHERE id = ANY(:ids) AND lease = :lease
""")
_FINISH = text("DELETE FROM tasks WHERE id = ANY(:ids) AND lease = :lease RETURNING id")
_POSTPONE = text("""
    UPDATE tasks t SET lease = NULL, tries = r.tries, doubts = r.doubts, reason = r.reason,
        due_at = least(now() + wait, CASE WHEN planned THEN too_late_at ELSE expires_at END),
        expires_at = CASE WHEN planned AND too_late_at IS NULL THEN expires_at + wait
                          ELSE expires_at END,
        key = CASE WHEN planned THEN NULL ELSE key END
    FROM json_to_recordset(:rows)
            AS r(id uuid, seconds float, planned bool, tries int, doubts int, reason text),
        make_interval(secs => r.seconds) AS wait
    WHERE t.id = r.id AND lease = :lease RETURNING t.id
""")
_NEXT_DUE = text("""
    SELECT min(next.due_at) - clock_timestamp() FROM generate_series(0, 2) AS p, LATERAL (
        SELECT due_at FROM tasks WHERE lane = :lane AND priority = p AND due_at > now()
        ORDER BY due_at LIMIT 1) AS next
""")
# Skips through the index from one lane to the next, however long each is.
_LANES = text("""
    WITH RECURSIVE found(lane) AS (
        SELECT min(lane) FROM tasks
        UNION ALL SELECT (SELECT min(lane) FROM tasks WHERE lane > found.lane)
        FROM found WHERE found.lane IS NOT NULL)
    SELECT lane FROM found WHERE lane IS NOT NULL
""")
_WITHDRAW = text("DELETE FROM tasks WHERE id = ANY(:ids) RETURNING id, lease")
_HASTEN = text("""
    UPDATE tasks SET due_at = least(due_at, now()) WHERE id IN (
        SELECT id FROM tasks WHERE id = ANY(:ids) AND lease IS NULL FOR UPDATE SKIP LOCKED)
    RETURNING lane
""")
_ANNOUNCE = text(f"SELECT pg_notify('{WAKE_CHANNEL}', unnest(CAST(:lanes AS text[])))")


async def add(tx: Tx, tasks: Sequence[NewTask]) -> None:
    """Queue the tasks. One whose id is already queued changes nothing."""
    if parents := pending(tx).traceparents:
        for task in tasks:
            task.setdefault("traceparent", parents.get((task.get("source"), task.get("event_id"))))
    await over_rows(tx, _ADD, await parcels.pack(tx, tasks), lifetime=LIFETIME)
    tx.info.setdefault(WAKE_CHANNEL, set()).update(task["lane"] for task in tasks)


def lanes_added_to(tx: Tx) -> set[str]:
    """The lanes that `add` has fed on this connection since the last call."""
    lanes: set[str] = tx.info.pop(WAKE_CHANNEL, set())
    return lanes


async def announce(tx: Tx, lanes: Iterable[str]) -> None:
    """Wake the lanes in other processes. It takes a server-wide lock: keep it off hot paths."""
    await tx.execute(_ANNOUNCE, {"lanes": list(lanes)})


async def claim(
    tx: Tx,
    lane: str,
    lease: str,
    length: timedelta,
    most: int,
    priorities: Sequence[int],
    *,
    newest_untried: bool = False,
    most_bytes: int = MOST_CLAIMED_BYTES,
) -> list[Task]:
    """Lease due tasks: the oldest first, from the priorities in the order given."""
    parameters = {"lane": lane, "lease": lease, "length": length, "most": most}
    statement = _CLAIM_NEWEST_UNTRIED if newest_untried else _CLAIM
    parameters |= {"priorities": list(priorities), "most_bytes": most_bytes}
    return [_task(row) for row in (await tx.execute(statement, parameters)).all()]


async def claim_expired(tx: Tx, lane: str, lease: str, length: timedelta, most: int) -> list[Task]:
    parameters = {"lane": lane, "lease": lease, "length": length, "most": most}
    parameters["most_bytes"] = MOST_CLAIMED_BYTES
    return [_task(row) for row in await tx.execute(_CLAIM_EXPIRED, parameters)]


def _task(row: Row[*tuple[Any, ...]]) -> Task:
    task = Task(*row)
    try:
        task.payload = from_json(row[1])
    except ValueError as error:
        task.payload, task.unreadable = {}, str(error)
    return task


async def renew(tx: Tx, ids: Sequence[str], lease: str, length: timedelta) -> None:
    await over_ids(tx, _RENEW, ids, lease=lease, length=length)


async def finish(tx: Tx, ids: Sequence[str], lease: str) -> set[str]:
    """Delete the tasks, and return those that the lease still held."""
    return {row[0] for row in await over_ids(tx, _FINISH, ids, lease=lease)}


async def postpone(tx: Tx, rows: Sequence[dict[str, Any]], lease: str) -> set[str]:
    """Release the tasks until later, and return those that the lease still held."""
    return {row[0] for row in await over_rows(tx, _POSTPONE, rows, lease=lease)}


async def next_due(tx: Tx, lane: str) -> timedelta | None:
    """How long until a task that isn't due yet will be."""
    wait: timedelta | None = await tx.scalar(_NEXT_DUE, {"lane": lane})
    return wait


async def withdraw(tx: Tx, ids: Sequence[str]) -> list[str]:
    """Delete tasks that nobody wants any more. Returns those under way, which can't be stopped."""
    return [row.id for row in await over_ids(tx, _WITHDRAW, ids) if row.lease]


async def hasten(tx: Tx, ids: Sequence[str]) -> None:
    """Make due now those of the tasks that are waiting."""
    rows = await over_ids(tx, _HASTEN, ids)
    tx.info.setdefault(WAKE_CHANNEL, set()).update(row.lane for row in rows)


async def lanes_in_use(tx: Tx) -> list[str]:
    return list(await tx.scalars(_LANES))
