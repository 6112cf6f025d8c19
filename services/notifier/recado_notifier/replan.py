"""Planning later, with the live definitions: what an operator retries, and what was put off."""

from dataclasses import replace
from functools import partial

from recado.definitions.content import event_scope
from recado.messages.addresses import Recipient
from recado.messages.events import event_from_json
from recado.rules.cancels import cancellable_in
from recado.rules.flow_requests import HEADING
from recado.rules.outcomes import Outcome
from recado.rules.secret_copies import mark_shared
from recado.runtime.lanes import Lane, transactional_lane
from recado.runtime.service import Service
from recado.store import deliveries, trace
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado_notifier.agents import carry_out
from recado_notifier.rules.content import withdrawn
from recado_notifier.rules.notices import Notice, address, notice_again
from recado_notifier.rules.pieces import PIECE_LANE, RESUMED, resume
from recado_notifier.rules.plan import REPLAN_LANE
from recado_notifier.timing.digest_events import SharedEvents


def replan_lane(service: Service) -> Lane:
    work = partial(_replan, service, SharedEvents())
    return transactional_lane(REPLAN_LANE, service.transactions, work, deliveries.settle)


def piece_lane(service: Service) -> Lane:
    lane = transactional_lane(PIECE_LANE, service.transactions, partial(_resume, service))
    # Each piece is all the rendering that the service's other work should have to wait for.
    return replace(lane, senders=1)


async def _resume(service: Service, tx: Tx, task: Task) -> None:
    present = await service.catalog.present(tx)
    payload, name = task.payload, task.payload["notification"]
    mark_shared(payload["event"])
    event = event_from_json(payload["event"])
    notes: list[trace.Note] = [{"what": RESUMED, "notification": name, "task": task.id}]
    if notice := notice_again(present.project, name, event, notes):
        resume(notice, payload["piece"])
        notice.cancellable, notice.parcel = cancellable_in(payload), task.parcel
        notice.heading = payload.get(HEADING)
        await carry_out(tx, present, [notice], shadow=payload["shadow"] or service.settings.shadow)
    entry: trace.Entry = {"event_id": event.id, "source": event.source, "notes": notes}
    await trace.append(tx, service.name, [entry])


async def _replan(service: Service, events: SharedEvents, tx: Tx, task: Task) -> Outcome | None:
    present = await service.catalog.present(tx)
    payload = task.payload
    notification = present.project.notification_called(payload["notification"])
    channel = payload.get("channel")
    if notification is None or (channel and channel not in notification.channels):
        return withdrawn(payload["notification"], channel)
    await events.open(tx, [task])
    event = event_from_json(payload["event"])
    notice = Notice(event, event.key, notification, event_scope(present.project, event), [])
    notice.phone_defaults = present.project.app
    notice.cancellable, notice.whole = cancellable_in(payload), "recipient" not in payload
    notice.parcel, notice.digest_of = task.parcel, payload.get("digest_of")
    notice.heading = payload.get(HEADING)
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
