"""The live schedules, what they have done, and what operators ask of them."""

from dataclasses import dataclass
from datetime import datetime
from uuid import uuid4

from sqlalchemy import case, func, select
from sqlalchemy.dialects.postgresql import insert

from recado.definitions.jobs import JobCall
from recado.definitions.schedules import Schedule, Sweeping
from recado.definitions.steps import Emit, Subflow
from recado.rules.calendar import in_words, next_after
from recado.rules.schedules import ORDERS_LANE, run_order
from recado.store import audit, tasks
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado.tables.scheduler import firings, schedules
from recado_api.ops.choosing import PER_PAGE, past_cursor
from recado_api.ops.live import live, named

_FIRINGS = select(*(column for column in firings.c if column.name != "schedule"))


@dataclass(frozen=True, slots=True)
class Firing:
    id: str
    """Also the id of its event, run or job."""
    first_at: datetime
    last_at: datetime
    instants: int
    outcome: str
    why: str | None
    by: str | None
    expired: int | None
    """How many items a sweep has ended."""


@dataclass(frozen=True, slots=True)
class ScheduleSummary:
    name: str
    frequency: str
    condition: str | None
    action: str
    paused: bool
    next_at: datetime | None
    """In the past while no scheduler keeps up with it."""
    last: Firing | None


async def list_schedules(tx: Tx, catalog: Catalog) -> list[ScheduleSummary]:
    present = await live(tx, catalog)
    defined = sorted(present.project.schedules.items())
    return [await _summary(tx, schedule, present.now) for _, schedule in defined]


async def history(
    tx: Tx, catalog: Catalog, name: str, most: int = PER_PAGE, cursor: str | None = None
) -> list[Firing]:
    """Newest first."""
    schedule, _ = await _find(tx, catalog, name)
    return await _newest(tx, schedule.stored_as, most, cursor)


async def firing(tx: Tx, firing_id: str) -> Firing | None:
    row = (await tx.execute(_FIRINGS.where(firings.c.id == firing_id))).first()
    return Firing(*row) if row else None


async def run(tx: Tx, catalog: Catalog, actor: str, name: str) -> str:
    """Ask a scheduler to fire it now, and give the id that the firing will have."""
    await _find(tx, catalog, name)
    firing_id = str(uuid4())
    await tasks.add(tx, [run_order(firing_id, name, actor)])
    await tasks.announce(tx, [ORDERS_LANE])
    await audit.record(tx, actor, "schedule.run", schedule=name, firing=firing_id)
    return firing_id


async def set_paused(
    tx: Tx, catalog: Catalog, actor: str, name: str, paused: bool
) -> ScheduleSummary:
    """No apply changes a pause, and its instants never fire later."""
    schedule, now = await _find(tx, catalog, name)
    resumed_at = case((schedules.c.paused, func.now()), else_=schedules.c.resumed_at)
    values = {"paused": paused, "resumed_at": resumed_at}
    row = insert(schedules).values(name=schedule.stored_as, paused=paused)
    await tx.execute(row.on_conflict_do_update(index_elements=["name"], set_=values))
    await audit.record(tx, actor, "schedule.pause" if paused else "schedule.resume", schedule=name)
    return await _summary(tx, schedule, now)


async def _find(tx: Tx, catalog: Catalog, name: str) -> tuple[Schedule, datetime]:
    present = await live(tx, catalog)
    return named("schedule", name, present.project.schedules), present.now


async def _newest(tx: Tx, name: str, most: int, cursor: str | None = None) -> list[Firing]:
    past = past_cursor(cursor, firings.c.first_at, firings.c.id)
    own = _FIRINGS.where(firings.c.schedule == name, past)
    own = own.order_by(firings.c.first_at.desc(), firings.c.id.desc())
    return [Firing(*row) for row in await tx.execute(own.limit(most))]


async def _summary(tx: Tx, schedule: Schedule, now: datetime) -> ScheduleSummary:
    state = (
        await tx.execute(select(schedules).where(schedules.c.name == schedule.stored_as))
    ).first()
    paused, condition = bool(state and state.paused), schedule.timing.condition
    if state and state.calendar == repr(schedule.calendar):
        next_at = state.next_at
    else:
        next_at = next_after(schedule.calendar, now)
    return ScheduleSummary(
        schedule.name,
        in_words(schedule.calendar),
        condition.source if condition else None,
        _action(schedule),
        paused,
        None if paused else next_at,
        next(iter(await _newest(tx, schedule.stored_as, 1)), None),
    )


def _action(schedule: Schedule) -> str:
    match schedule.action:
        case Emit(type=kind):
            return f"emit {kind.source}"
        case Subflow(flow=flow):
            return f"flow {flow}"
        case JobCall(name=name):
            return f"job {name}"
        case Sweeping(expiry=expiry):
            return f"sweep {expiry}"
