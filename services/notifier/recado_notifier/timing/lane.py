"""The lane in which delays end and digests close. What they release is planned as the task ends."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from recado.messages.addresses import Recipient
from recado.messages.events import event_from_json
from recado.messages.topics import EVENTS
from recado.rules.digests import summary
from recado.rules.outcomes import Done, Outcome
from recado.rules.retries import REPEATABLE
from recado.runtime.lanes import Lane
from recado.runtime.service import Service
from recado.runtime.watermark import Watermark
from recado.store import recipients, trace
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task
from recado_notifier.agents import carry_out
from recado_notifier.rules import delay, digest
from recado_notifier.rules.delay import Delay
from recado_notifier.rules.notices import Notice, notice_again
from recado_notifier.rules.pacing import TIMER_LANE
from recado_notifier.timing import store

READERS = {EVENTS: "notifier"}

_AT_ONCE = 100
_BETWEEN_TICKS = 0.2


class Reading:
    """The time up to which the notifier has read `events`. It asks Kafka only when it is asked."""

    def __init__(self, watermark: Watermark) -> None:
        self.until: datetime | None = None
        self._watermark = watermark
        self._asking = asyncio.Lock()
        self._asked_at = 0.0

    async def has_passed(self, moment: datetime, now: datetime) -> bool:
        async with self._asking:
            if time.monotonic() - self._asked_at > _BETWEEN_TICKS:
                self.until = await self._watermark.tick(now) or self.until
                self._asked_at = time.monotonic()
        return self.until is not None and self.until >= moment


def timer_lane(service: Service, reading: Reading) -> Lane:
    async def prepare(tx: Tx, claimed: Sequence[Task]) -> None:
        read_until = reading.until  # Before the look-up, which then sees all that was read.
        waiting = {task.id: task for task in claimed if "delay" in task.payload}
        live = (await service.catalog.present(tx)).project
        delays = {
            id_: delay.brought_up_to_date(Delay.from_json(t.payload["delay"]), live, t.payload)
            for id_, t in waiting.items()
        }
        for id_, cancels in (await store.cancels_for(tx, delays)).items():
            waiting[id_].context = delays[id_], cancels, read_until

    async def attempt(task: Task) -> Outcome:
        if "digest" in task.payload:
            return Done("the digest's window is over")
        its_delay, cancels, read_until = task.context
        outcome = delay.decide(its_delay, cancels, read_until, task.claimed_at)
        if outcome is delay.BEHIND and await reading.has_passed(its_delay.until, task.claimed_at):
            return replace(delay.BEHIND, after=timedelta(0))
        return outcome

    release = partial(_release, service)
    return Lane(TIMER_LANE, attempt, _AT_ONCE, lambda _: REPEATABLE, prepare, release)


async def _release(service: Service, tx: Tx, attempts: Sequence[Settled]) -> None:
    ended = [attempt.task for attempt in attempts if isinstance(attempt.outcome, Done)]
    if not ended:
        return
    present = await service.catalog.present(tx)
    # A batch that erases locks that table and then digests, so we take them in the same order.
    await recipients.last_erasure(tx)
    closed = await store.close(tx, {t.id: t.payload["digest"] for t in ended if not t.context})
    notices: dict[bool, list[Notice]] = {False: [], True: []}
    traced: list[trace.Entry] = []
    for task in ended:
        payload, about = task.payload, task.about or {}
        if task.context:
            event, due = event_from_json(payload["event"]), task.context[0].until
        elif entries := closed.get(task.id):
            shown = [entry.payload["event"] for entry in entries if entry.payload]
            event, due = summary(shown, len(entries)), present.now
            payload = payload | {"recipient": entries[0].payload["recipient"]}
            note = {"what": "digested", "why": digest.destination(event, len(entries)), **about}
            traced += [
                {"event_id": e.event_id, "source": e.source, "notes": [note]} for e in entries
            ]
        else:
            continue
        notes: list[trace.Note] = []
        traced.append({"event_id": event.id, "source": event.source, "notes": notes})
        if notice := notice_again(present.project, payload["notification"], event, notes):
            notice.recipients = [Recipient(**payload["recipient"])]
            notice.released_at, notice.group = due, payload.get("group")
            notices[payload["shadow"] or service.settings.shadow].append(notice)
    for shadow, released in notices.items():
        await carry_out(tx, present, released, shadow=shadow)
    await trace.append(tx, service.name, traced)
