"""The place that each schedule has reached, and the record of its firings."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import text

from recado.rules.runs import ACTIVE
from recado.store import jobs
from recado.store.sql import Tx, over_rows
from recado.store.versions import Present
from recado_scheduler.schedules.rules import Firing


@dataclass(slots=True)
class State:
    name: str
    version: int
    calendar: str | None
    """What `next_at` was worked out from."""
    next_at: datetime | None
    paused: bool
    resumed_at: datetime | None
    holder: str | None
    held_until: datetime | None


_ADD = text("""
    INSERT INTO schedules (name)
    SELECT name FROM json_array_elements_text(:rows) AS r(name)
    WHERE NOT EXISTS (SELECT FROM schedules WHERE name = r.name) ORDER BY 1
    ON CONFLICT DO NOTHING
""")
_WANTING = text(
    "SELECT name FROM schedules WHERE next_at <= now() OR version < :version ORDER BY next_at"
)
_LOCK = """
    SELECT name, version, calendar, next_at, paused, resumed_at, holder::text, held_until
    FROM schedules WHERE name = :name FOR UPDATE
"""
_SAVE = text("""
    UPDATE schedules SET version = :version, calendar = :calendar, next_at = :next_at,
        holder = :holder, held_until = :held_until
    WHERE name = :name
""")
_RUN_GOES_ON = text(f"""
    SELECT EXISTS (SELECT FROM tasks WHERE id = :id)
        OR EXISTS (SELECT FROM runs WHERE id = :id AND status IN {ACTIVE})
""")
_EXTEND = text("""
    UPDATE firings SET last_at = :last_at, instants = instants + :instants
    WHERE id = (SELECT id FROM firings WHERE schedule = :schedule ORDER BY first_at DESC LIMIT 1)
      AND outcome = :outcome AND why = :why AND by IS NULL
""")
_RECORDED = ("id", "schedule", "first_at", "last_at", "instants", "outcome", "why", "by")
_RECORD = text(f"""
    INSERT INTO firings ({", ".join(_RECORDED)})
    SELECT {", ".join(_RECORDED)} FROM json_populate_recordset(CAST(NULL AS firings), :rows)
    ON CONFLICT DO NOTHING
""")


async def add_new(tx: Tx, present: Present) -> None:
    await over_rows(tx, _ADD, [each.stored_as for each in present.project.schedules.values()])


async def wanting_a_turn(tx: Tx, version: int) -> list[str]:
    """Those that are due, or were last looked at under other definitions."""
    return list(await tx.scalars(_WANTING, {"version": version}))


async def lock(tx: Tx, name: str, *, wait: bool) -> State | None:
    statement = text(_LOCK if wait else f"{_LOCK} SKIP LOCKED")
    row = (await tx.execute(statement, {"name": name})).first()
    return State(*row) if row else None


async def save(tx: Tx, state: State) -> None:
    await tx.execute(_SAVE, asdict(state))


async def goes_on(tx: Tx, holder: str, *, is_job: bool) -> bool:
    if is_job:
        return holder not in await jobs.has_ended(tx, [holder])
    return bool(await tx.scalar(_RUN_GOES_ON, {"id": holder}))


async def record(tx: Tx, firings: Sequence[Firing]) -> None:
    """A range that carries on from the last one recorded becomes part of it."""
    rows = [{name: getattr(firing, name) for name in _RECORDED} for firing in firings]
    may_extend = rows and rows[0]["why"] and not rows[0]["by"]
    if may_extend and (await tx.execute(_EXTEND, rows[0])).rowcount:
        del rows[0]
    await over_rows(tx, _RECORD, rows)
