"""A schedule's next instant moves in the transaction that queues its work, so each fires once."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

import structlog

from recado.definitions.jobs import JobCall
from recado.definitions.schedules import Schedule, Sweeping
from recado.rules import runs
from recado.rules.calendar import next_after
from recado.rules.outcomes import Outcome, Skipped
from recado.rules.schedules import ORDERS_LANE, source_of
from recado.runtime.lanes import Lane, transactional_lane
from recado.runtime.logs import log_crash
from recado.runtime.service import Service
from recado.runtime.transactions import Stopping
from recado.store import tasks, trace
from recado.store.sql import Tx
from recado.store.versions import Present
from recado_scheduler.schedules import store
from recado_scheduler.schedules.catching_up import due
from recado_scheduler.schedules.rules import Firing, fire, folded, skipped

log = structlog.get_logger()


async def fire_due(service: Service, _ticks: object = None) -> None:
    """Give each schedule that wants one a turn, in a transaction of its own."""

    async def wanting(tx: Tx) -> list[str]:
        present = await service.catalog.present(tx)
        await store.add_new(tx, present)
        return await store.wanting_a_turn(tx, present.version)

    for name in await service.transactions.run(wanting):
        try:
            await service.transactions.run(partial(_turn, service, name))
        except Stopping:
            raise
        except Exception as error:
            log_crash("schedule postponed", error, schedule=name)


def orders_lane(service: Service) -> Lane:
    return transactional_lane(ORDERS_LANE, service.transactions, partial(_by_hand, service))


async def _turn(service: Service, name: str, tx: Tx) -> None:
    if not (state := await store.lock(tx, name, wait=False)):
        return
    # Read under the lock, so that no replica takes a schedule back to older definitions.
    present = await service.catalog.present(tx)
    schedule = _called(present, name)
    if schedule and schedule.stored_as != name:
        schedule = None  # It was merged into another, which has a row of its own.
    calendar = repr(schedule.calendar) if schedule else None
    state.version = present.version
    if calendar != state.calendar:
        state.calendar = calendar
        state.next_at = next_after(schedule.calendar, present.now) if schedule else None
    elif schedule and state.next_at and state.next_at <= present.now:
        catch_up = "latest" if state.paused else schedule.timing.catch_up
        found = due(schedule.calendar, state.next_at, present.now, catch_up)
        state.next_at = found.next_at
        firings = []
        if found.missed:
            why = "paused" if state.paused else "missed while no scheduler could fire it"
            firings.append(skipped(name, found.missed, why))
        await _free_if_ended(tx, state, schedule, present.now)
        for instant in found.to_fire:
            if state.paused or (state.resumed_at and instant <= state.resumed_at):
                firings.append(skipped(name, [instant], "paused"))
            elif instant < present.send_from and not isinstance(schedule.action, Sweeping):
                # A sweep goes on, or its items would end after that time and be announced then.
                firings.append(skipped(name, [instant], "before `recado migrate --send-from`"))
            else:
                firings.append(_fire(service, present, schedule, state, instant))
        await _carry_out(tx, service, folded(firings))
    await store.save(tx, state)


async def _by_hand(service: Service, tx: Tx, task: tasks.Task) -> Outcome | None:
    present = await service.catalog.present(tx)
    await store.add_new(tx, present)
    schedule = _called(present, task.payload["schedule"])
    if not schedule or not (state := await store.lock(tx, schedule.stored_as, wait=True)):
        return Skipped("the schedule is no longer defined")
    await _free_if_ended(tx, state, schedule, present.now)
    asked = (task.payload["firing"], task.payload["by"])
    await _carry_out(tx, service, [_fire(service, present, schedule, state, present.now, asked)])
    await store.save(tx, state)
    return None


def _called(present: Present, name: str) -> Schedule | None:
    return present.project.schedules.get(present.project.current_name("schedule", name))


async def _free_if_ended(tx: Tx, state: store.State, schedule: Schedule, now: datetime) -> None:
    """Work never frees a lock itself, so an old holder can't free a newer one's."""
    if state.holder and not (
        schedule.timing.without_overlapping
        and state.held_until
        and state.held_until > now
        and await store.goes_on(tx, state.holder, is_job=isinstance(schedule.action, JobCall))
    ):
        state.holder = state.held_until = None


def _fire(
    service: Service,
    present: Present,
    schedule: Schedule,
    state: store.State,
    instant: datetime,
    by_hand: tuple[str, str] | None = None,
) -> Firing:
    project, shadow = present.project, service.settings.shadow
    firing = fire(
        schedule, project, instant, present.now, holder=state.holder, shadow=shadow, by_hand=by_hand
    )
    if firing.task and (longest := schedule.timing.without_overlapping):
        state.holder, state.held_until = firing.id, present.now + longest
    return firing


async def _carry_out(tx: Tx, service: Service, firings: Sequence[Firing]) -> None:
    work = [firing.task for firing in firings if firing.task]
    await tasks.add(tx, work)
    if any(task["lane"] == runs.ORDERS_LANE for task in work):
        await tasks.announce(tx, [runs.ORDERS_LANE])
    await store.record(tx, firings)
    await trace.append(tx, service.name, [_entry(firing) for firing in firings if firing.task])
    for firing in firings:
        if firing.outcome == "failed":
            log.error("schedule failed", schedule=firing.schedule, reason=firing.why)


def _entry(firing: Firing) -> trace.Entry:
    why = "by hand" if firing.by else f"due at {firing.first_at.isoformat()}"
    note = {"what": "fired", "schedule": firing.schedule, "why": why, "by": firing.by}
    return {"event_id": firing.id, "source": source_of(firing.schedule), "notes": [note]}
