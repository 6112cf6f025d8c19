"""The lane of flows' `notify` steps that share large data. Each is planned as its task ends."""

from collections.abc import Sequence
from functools import partial

from pydantic_core import to_json

from recado.messages.events import NOTIFY, event_from_json
from recado.rules.delivery import READ_IN_SHADOW
from recado.rules.flow_requests import HEADING, LANE, request_in
from recado.rules.outcomes import Done, Outcome
from recado.rules.retries import REPEATABLE
from recado.runtime.budget import Budget
from recado.runtime.lanes import Lane
from recado.runtime.service import Service
from recado.store import recipients, trace
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task
from recado_notifier.agents import carry_out
from recado_notifier.rules.content import withdrawn
from recado_notifier.rules.notices import Notice, notices_of

_AT_ONCE = 100
_TAKEN = Done("the notifier has the flow's request")


def request_lane(service: Service) -> Lane:
    async def prepare(tx: Tx, claimed: Sequence[Task]) -> None:
        live = (await service.catalog.present(tx)).project
        for task in claimed:
            name = task.payload[HEADING]["subject"]
            task.context = _TAKEN if live.notification_called(name) else withdrawn(name, None)

    async def attempt(task: Task) -> Outcome:
        outcome: Outcome = task.context
        return outcome

    return Lane(LANE, attempt, _AT_ONCE, lambda _: REPEATABLE, prepare, partial(_plan, service))


async def _plan(service: Service, tx: Tx, attempts: Sequence[Settled]) -> None:
    taken = [attempt.task for attempt in attempts if isinstance(attempt.outcome, Done)]
    if not taken:
        return
    present, shadow = await service.catalog.present(tx), service.settings.shadow
    # An erasure made from here on waits for this, which copies events that may quote the person.
    await recipients.last_erasure(tx)
    budget = Budget(len(attempts))
    notices: list[Notice] = []
    traced: list[trace.Entry] = []
    for task in sorted(taken, key=lambda t: (t.payload[HEADING]["time"], t.payload["place"])):
        event = event_from_json(request_in(task.payload))
        notes: list[trace.Note] = [{"what": READ_IN_SHADOW}] if shadow else []
        traced.append(
            {"event_id": event.id, "source": event.source, "type": NOTIFY, "notes": notes}
        )
        for notice in notices_of(present.project, event, event.key, notes):
            budget.spend(size=_share(notice, task))
            notices.append(notice)
    await carry_out(tx, present, notices, shadow=shadow, budget=budget)
    await trace.append(tx, service.name, traced)


def _share(notice: Notice, task: Task) -> int:
    """Let the notice's tasks use the request's parcel if they can. Returns the bytes it copies."""
    notification = notice.notification
    heading = {name: value for name, value in notice.event.as_json().items() if name != "data"}
    copies = len(notice.recipients) * len(notification.channels)
    headings = copies * len(to_json(heading))
    # The previous release's notifier stops at a delay with `cancel_on` whose event it can't read.
    if notification.cancel_on or headings > task.parcel_size:
        return task.parcel_size * max(copies, 1)
    notice.parcel, notice.heading = task.parcel, heading
    return headings + (task.parcel_size if notification.digest or notice.audience else 0)
