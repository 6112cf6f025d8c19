"""The lane in which delays end and digests close. What they release is planned as the task ends."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from recado.messages.addresses import Recipient
from recado.messages.cancels import Cancellable, CancelOn
from recado.messages.events import event_from_json
from recado.rules.cancels import cancellable_in
from recado.rules.digests import summary
from recado.rules.outcomes import Done, Later, Outcome, Skipped
from recado.rules.retries import REPEATABLE
from recado.runtime.cancels import BEHIND, CancelCheck
from recado.runtime.lanes import Lane
from recado.runtime.service import Service
from recado.store import recipients, trace
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task
from recado_notifier.agents import carry_out
from recado_notifier.rules import delay, digest
from recado_notifier.rules.delay import Delay
from recado_notifier.rules.notices import Notice, notice_again
from recado_notifier.rules.pacing import TIMER_LANE
from recado_notifier.timing import store

_AT_ONCE = 100


def timer_lane(service: Service, check: CancelCheck) -> Lane:
    async def prepare(tx: Tx, claimed: Sequence[Task]) -> None:
        live = (await service.catalog.present(tx)).project
        digests = [task.id for task in claimed if "digest" in task.payload]
        gathered: dict[str, list[Sequence[CancelOn]]] = defaultdict(list)
        for (id_, _), each in (await store.cancellable_entries(tx, digests)).items():
            gathered[id_] += each
        by_task: dict[str, Cancellable] = {id_: gathered[id_] for id_ in digests}
        for task in claimed:
            if stored := task.payload.get("delay"):
                waiting = delay.brought_up_to_date(Delay.from_json(stored), live, task.payload)
                by_task[task.id] = waiting.cancellable(cancellable_in(task.payload))
        found = await check.look_up(tx, by_task)
        for task in claimed:
            task.context = found[task.id]

    async def attempt(task: Task) -> Outcome:
        over = Done("the digest's window is over")
        if stored := task.payload.get("delay"):
            over, left = Done("its delay is over"), Delay.from_json(stored).until - task.claimed_at
            if reason := task.context.reason:
                return Skipped(reason)
            if left > timedelta(0):
                return Later("its delay isn't over", left, planned=True)
        # The release looks for cancels again, and then finds all that was read.
        return over if await check.has_read(task, task.context) else BEHIND

    release = partial(_release, service)
    return Lane(TIMER_LANE, attempt, _AT_ONCE, lambda _: REPEATABLE, prepare, release)


async def _release(service: Service, tx: Tx, attempts: Sequence[Settled]) -> None:
    ended = [attempt.task for attempt in attempts if isinstance(attempt.outcome, Done)]
    if not ended:
        return
    present = await service.catalog.present(tx)
    # An erasure made from here on waits for this, which copies events that may quote the person.
    await recipients.last_erasure(tx)
    digests = {task.id: task for task in ended if "digest" in task.payload}
    await store.close(tx, {id_: task.payload["digest"] for id_, task in digests.items()})
    traced: list[trace.Entry] = []
    for id_, event_id, source, reason in await store.drop_cancelled(tx, list(digests)):
        dropped = {"what": "skipped", "why": reason, **(digests[id_].about or {})}
        traced.append({"event_id": event_id, "source": source, "notes": [dropped]})
    closed = await store.take_entries(tx, list(digests))
    notices: dict[bool, list[Notice]] = {False: [], True: []}
    for task in ended:
        payload, about = task.payload, task.about or {}
        if "delay" in payload:
            event, due = event_from_json(payload["event"]), Delay.from_json(payload["delay"]).until
            cancellable = task.context.cancellable
        elif entries := closed.get(task.id):
            shown = [entry.payload for entry in entries if entry.payload]
            event, due = summary([each["event"] for each in shown], len(entries)), present.now
            cancellable = digest.cancellable_of(event, shown)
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
            notice.cancellable = cancellable
            notices[payload["shadow"] or service.settings.shadow].append(notice)
    for shadow, released in notices.items():
        await carry_out(tx, present, released, shadow=shadow)
    await trace.append(tx, service.name, traced)
