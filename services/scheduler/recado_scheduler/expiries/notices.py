"""Emitting what is due, once every event that could have stopped it has been read."""

import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import structlog

from recado.definitions.expiries import Expiry
from recado.definitions.schedules import Sweeping
from recado.messages.commands import Tick
from recado.messages.events import AS_OF
from recado.messages.ids import derive
from recado.messages.topics import EVENTS
from recado.rules import outbox
from recado.rules.delivery import SHADOW
from recado.rules.durations import length_in_words
from recado.rules.expiries import END, Item, advanced, horizon
from recado.runtime.logs import log_crash
from recado.runtime.service import Service
from recado.runtime.transactions import Stopping
from recado.runtime.watermark import Watermark
from recado.store import expiries, tasks, trace
from recado.store.sql import Tx
from recado.store.versions import Present
from recado_scheduler.expiries import store

log = structlog.get_logger()

BATCH = 500
_SECONDS_PER_TURN = 2


async def emit_due(service: Service, watermark: Watermark, ticks: Sequence[Tick]) -> None:
    project = (await service.transactions.run(service.catalog.present)).project
    if not project.expiries or not (until := await watermark.observe(ticks)):
        return
    for name in project.expiries:
        await _drain(service, name, partial(_notify, service, name, until))
    for name, schedule in project.schedules.items():
        if isinstance(schedule.action, Sweeping):
            await _drain(service, name, partial(_sweep, service, schedule.stored_as, until))


async def _drain(service: Service, name: str, batch: Callable[[Tx], Awaitable[bool]]) -> None:
    """Go again while there was work, but leave the others their turn."""
    enough = time.monotonic() + _SECONDS_PER_TURN
    try:
        while await service.transactions.run(batch) and time.monotonic() < enough:
            pass
    except Stopping:
        raise
    except Exception as error:
        log_crash("expiry postponed", error, expiry=name)


async def _notify(service: Service, name: str, until: datetime, tx: Tx) -> bool:
    present = await service.catalog.present(tx)
    if not (expiry := present.project.expiries.get(name)):
        return False
    of, items = present.project.renames.stored_as("expiry", name), []
    for stage, earliest in await store.stages(tx, of):
        reach = horizon(stage, expiry.before, until)
        if earliest <= reach and not (expiry.sweep and stage == END):
            items += await store.claim(tx, of, stage, reach, until, BATCH)
    await _advance(tx, service, present, expiry, items, until, ends=not expiry.sweep)
    return bool(items)


async def _sweep(service: Service, name: str, until: datetime, tx: Tx) -> bool:
    if not (sweep := await store.open_sweep(tx, name, until)):
        return False
    present = await service.catalog.present(tx)
    project = present.project
    schedule = project.schedules.get(project.current_name("schedule", name))
    if not schedule or not isinstance(schedule.action, Sweeping):
        return False
    expiry = project.expiries[schedule.action.expiry]
    of, items = project.renames.stored_as("expiry", schedule.action.expiry), []
    for stage, _ in await store.stages(tx, of):
        items += await store.claim(tx, of, stage, sweep.last_at, until, BATCH)
    await _advance(tx, service, present, expiry, items, until, ends=True)
    ended = all(earliest > sweep.last_at for _, earliest in await store.stages(tx, of))
    count = await store.count_swept(tx, sweep.id, len(items), ended=ended)
    if ended:
        log.info("swept", schedule=name, expiry=of, expired=count)
    return ended or bool(items)


async def _advance(
    tx: Tx,
    service: Service,
    present: Present,
    expiry: Expiry,
    items: Sequence[Item],
    until: datetime,
    *,
    ends: bool,
) -> None:
    moved = [advanced(item, expiry.before, until, ends=ends) for item in items]
    await expiries.save(tx, [item for item, _ in moved], present.project.app.secrets, news=False)
    shadow, messages, entries = service.settings.shadow, [], list[trace.Entry]()
    for item, lead in moved:
        if lead is None:
            continue
        event = notice(item, expiry.notices[lead], lead, present.now)
        when = f"{length_in_words(lead)} before its end" if lead else "at its end"
        why = f"{when}, {event['expiresat']}{f'; {SHADOW.reason}' if shadow else ''}"
        what = "not emitted" if shadow else "emitted"
        name = present.project.current_name("expiry", item.expiry)
        note = {"what": what, "expiry": name, "key": item.key, "why": why}
        entries.append({"event_id": event["id"], "source": event["source"], "notes": [note]})
        if not shadow:
            messages.append(outbox.message(event["id"], EVENTS, event, key=item.key))
    await tasks.add(tx, messages)
    await trace.append(tx, service.name, entries)


def notice(item: Item, event_type: str, lead: timedelta, now: datetime) -> dict[str, Any]:
    assert item.expires_at is not None
    return {
        "specversion": "1.0",
        "id": derive(item.expiry, item.key, item.expires_at.timestamp(), lead.total_seconds()),
        "source": f"recado/expiries/{item.expiry}",
        "type": event_type,
        "time": now.isoformat(),
        AS_OF: (item.changed_at or now).isoformat(),
        "subject": item.key,
        "expiresat": item.expires_at.isoformat(),
        **({"causationid": item.event_id} if item.event_id else {}),
        "data": item.latest_data,
    }
