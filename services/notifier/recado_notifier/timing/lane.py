"""The lane in which delays end and digests close. What they release is planned as the task ends."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from recado.messages.addresses import Recipient
from recado.messages.cancels import Cancellable
from recado.messages.events import event_from_json
from recado.rules.cancels import cancellable_in
from recado.rules.flow_requests import HEADING
from recado.rules.outcomes import Done, Later, Outcome, Skipped
from recado.rules.retries import REPEATABLE
from recado.rules.secret_copies import mark_shared
from recado.runtime.budget import Budget
from recado.runtime.cancels import BEHIND, CancelCheck
from recado.runtime.lanes import Lane
from recado.runtime.service import Service
from recado.store import recipients, trace
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task
from recado_notifier.agents import carry_out
from recado_notifier.rules import delay
from recado_notifier.rules.delay import Delay
from recado_notifier.rules.notices import Notice, notice_again
from recado_notifier.rules.pacing import TIMER_LANE
from recado_notifier.timing import store
from recado_notifier.timing.closing import CHECKED, close_digests
from recado_notifier.timing.digest_events import SharedEvents

_AT_ONCE = 100


def timer_lane(service: Service, check: CancelCheck) -> Lane:
    async def prepare(tx: Tx, claimed: Sequence[Task]) -> None:
        live = (await service.catalog.present(tx)).project
        digests = [t.id for t in claimed if "digest" in t.payload and CHECKED not in t.payload]
        by_task: dict[str, Cancellable] = {task.id: () for task in claimed}
        by_task |= await store.readers(tx, digests)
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

    release = partial(_release, service, SharedEvents())
    return Lane(TIMER_LANE, attempt, _AT_ONCE, lambda _: REPEATABLE, prepare, release)


async def _release(
    service: Service, events: SharedEvents, tx: Tx, attempts: Sequence[Settled]
) -> None:
    ended = [attempt.task for attempt in attempts if isinstance(attempt.outcome, Done)]
    if not ended:
        return
    present = await service.catalog.present(tx)
    # An erasure made from here on waits for this, which copies events that may quote the person.
    await recipients.last_erasure(tx)
    budget = Budget(len(attempts))
    traced: list[trace.Entry] = []
    digests = {task.id: task for task in ended if "delay" not in task.payload}
    closed = await close_digests(tx, digests, events, budget, traced)
    notices: dict[bool, list[Notice]] = {False: [], True: []}
    for task in ended:
        payload, contents = task.payload, None
        if "delay" in payload:
            if task.parcel:
                mark_shared(payload["event"])
            event, due = event_from_json(payload["event"]), Delay.from_json(payload["delay"]).until
            recipient, cancellable = payload["recipient"], task.context.cancellable
        elif digest := closed.get(task.id):
            event, due = digest.event, present.now
            recipient, cancellable = digest.recipient, digest.cancellable
            contents = digest.contents if digest.contents["stored"] else None
        else:
            continue
        notes: list[trace.Note] = []
        traced.append({"event_id": event.id, "source": event.source, "notes": notes})
        if notice := notice_again(present.project, payload["notification"], event, notes):
            notice.recipients = [Recipient(**recipient)]
            notice.released_at, notice.group = due, payload.get("group")
            notice.cancellable = cancellable
            notice.parcel, notice.digest_of = task.parcel, contents
            notice.heading = payload.get(HEADING)
            notices[payload["shadow"] or service.settings.shadow].append(notice)
    for shadow, released in notices.items():
        await carry_out(tx, present, released, shadow=shadow, budget=budget)
    await trace.append(tx, service.name, traced)
