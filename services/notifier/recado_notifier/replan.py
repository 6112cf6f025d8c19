"""Planning again, with the live definitions, what an operator retries from the failed list."""

from functools import partial

from recado.definitions.content import event_scope
from recado.messages.addresses import Recipient
from recado.messages.events import event_from_json
from recado.rules.cancels import cancellable_in
from recado.rules.outcomes import Outcome
from recado.runtime.lanes import Lane, transactional_lane
from recado.runtime.service import Service
from recado.store import deliveries, trace
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado_notifier.agents import carry_out
from recado_notifier.rules.content import withdrawn
from recado_notifier.rules.notices import Notice, address
from recado_notifier.rules.plan import REPLAN_LANE


def replan_lane(service: Service) -> Lane:
    work = partial(_replan, service)
    return transactional_lane(REPLAN_LANE, service.transactions, work, deliveries.settle)


async def _replan(service: Service, tx: Tx, task: Task) -> Outcome | None:
    present = await service.catalog.present(tx)
    payload = task.payload
    notification = present.project.notification_called(payload["notification"])
    channel = payload.get("channel")
    if notification is None or (channel and channel not in notification.channels):
        return withdrawn(payload["notification"], channel)
    event = event_from_json(payload["event"])
    notice = Notice(event, event.key, notification, event_scope(present.project, event), [])
    notice.phone_defaults = present.project.app
    notice.cancellable = cancellable_in(payload)
    if channel:
        notice.recipients, notice.channels = [Recipient(**payload["recipient"])], (channel,)
    elif "recipient" in payload:
        notice.recipients = [Recipient(**payload["recipient"])]
    else:
        notice.told = payload["told"]
        told = set(notice.told)
        notice.recipients = [r for r in address(notice).recipients if r.identity not in told]
    await carry_out(tx, present, [notice], shadow=payload["shadow"] or service.settings.shadow)
    entry: trace.Entry = {"event_id": event.id, "source": event.source, "notes": notice.notes}
    await trace.append(tx, service.name, [entry])
    return None
