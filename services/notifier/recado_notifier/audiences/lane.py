"""A fan-out's turn: one chunk of members, its place and the next turn's task commit together."""

from collections import Counter
from collections.abc import Collection
from datetime import timedelta
from functools import partial

from recado.definitions import Notification
from recado.definitions.content import event_scope
from recado.messages.addresses import Recipient
from recado.messages.cancels import CancelOn
from recado.messages.events import event_from_json
from recado.rules.cancels import cancellable_in
from recado.rules.tasks import PRIORITIES, NewTask
from recado.runtime.lanes import Lane, transactional_lane
from recado.runtime.service import Service
from recado.store import audiences, tasks, trace
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado.store.versions import Present
from recado_notifier.agents import carry_out
from recado_notifier.audiences import store
from recado_notifier.audiences.store import Fanout
from recado_notifier.rules.notices import UNDEFINED, Notice
from recado_notifier.rules.plan import PHONE_LANE

CHUNK = 500
MOST_AHEAD = 2000
"""With this many messages of low priority due, a fan-out waits for their senders."""

_PAUSE = timedelta(milliseconds=250)
# The inbox and the deliveries already say these of each person.
_RECORDED = frozenset({"done", "queued"})


def fanout_lane(service: Service) -> Lane:
    return transactional_lane(audiences.FANOUT_LANE, service.transactions, partial(_turn, service))


async def _turn(service: Service, tx: Tx, task: Task) -> None:
    fanout = await store.lock(tx, task.parcel)
    if fanout is None:
        return
    present = await service.catalog.present(tx)
    notification = present.project.notification_called(fanout.notification)
    if fanout.total is None:
        fanout.total = await audiences.size(tx, fanout.audience)
    notes: list[trace.Note] = []
    due_at = None
    if notification is None:
        fanout.state = "cancelled"
        notes.append({"what": "skipped", "why": UNDEFINED, **fanout.about})
    elif await store.backlog(tx, await _lanes(tx, notification.channels), MOST_AHEAD) >= MOST_AHEAD:
        due_at = present.now + _PAUSE
    else:
        shadow = task.payload["shadow"] or service.settings.shadow
        notes = await _tell_chunk(tx, present, fanout, notification, task, shadow=shadow)
    if fanout.state == "running":
        await tasks.add(tx, [fanout.next_task(due_at)])
    await store.save(tx, fanout)
    if notes:
        entry: trace.Entry = {"event_id": fanout.event_id, "source": fanout.source, "notes": notes}
        await trace.append(tx, service.name, [entry])


async def _tell_chunk(
    tx: Tx,
    present: Present,
    fanout: Fanout,
    notification: Notification,
    task: Task,
    *,
    shadow: bool,
) -> list[trace.Note]:
    """Move the fan-out on, and return the notes that nothing else keeps."""
    members = await audiences.members(tx, fanout.audience, fanout.cursor, CHUNK)
    event, left_out = event_from_json(task.payload["event"]), set(fanout.left_out)
    notice = Notice(event, event.key, notification, event_scope(present.project, event), [])
    notice.recipients = [Recipient(id_, {}) for id_ in members if id_ not in left_out]
    notice.excepted, notice.phone_defaults = fanout.left_out, present.project.app
    notice.cancellable = cancellable_in(task.payload) or [[CancelOn(keys=[fanout.id])]]
    await carry_out(tx, present, [notice], shadow=shadow, amend=partial(_as_bulk, fanout.id))
    outcomes = Counter(f"{n.get('channel') or ''} {n['what']}".strip() for n in notice.notes)
    fanout.outcomes = outcomes + Counter(fanout.outcomes)
    fanout.reached += len(members)
    if notice.cancelled:
        fanout.state = "cancelled"
    elif len(members) == CHUNK:
        fanout.cursor = members[-1]
    else:
        fanout.state, fanout.cursor, fanout.total = "done", "", fanout.reached
    return [n for n in notice.notes if n["what"] not in _RECORDED and "task" not in n]


def _as_bulk(parcel: str, task: NewTask) -> None:
    """Behind everything else, and with the event that the fan-out has already stored."""
    if task["kind"] == "delivery":
        shared = {name: value for name, value in task.pop("shared", {}).items() if name != "event"}
        task["payload"] = shared | task["payload"]
        task["parcel"], task["priority"] = parcel, PRIORITIES["low"]


async def _lanes(tx: Tx, channels: Collection[str]) -> list[str]:
    """Where messages on these channels queue."""
    lanes = ["mail"] if "mail" in channels else []
    if phones := tuple(channel for channel in channels if channel in ("whatsapp", "sms")):
        lanes += [PHONE_LANE, *(n for n in await tasks.lanes_in_use(tx) if n.startswith(phones))]
    return lanes
