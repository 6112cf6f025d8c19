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
from recado.rules.outcomes import Failed
from recado.rules.secret_copies import mark_shared
from recado.rules.tasks import PRIORITIES, NewTask
from recado.runtime.lanes import Lane, transactional_lane
from recado.runtime.service import Service
from recado.store import audiences, tasks, trace
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado.store.versions import Present
from recado_notifier.agents import carry_out_some
from recado_notifier.audiences import store
from recado_notifier.audiences.store import Fanout
from recado_notifier.rules.notices import UNDEFINED, Notice
from recado_notifier.rules.pieces import Piece, resume
from recado_notifier.rules.plan import PHONE_LANE

CHUNK = 500
MOST_AHEAD = 2000
"""With this many messages of low priority due, a fan-out waits for their senders."""

_PAUSE = timedelta(milliseconds=250)
# The inbox and the deliveries already say these of each person.
_RECORDED = frozenset({"done", "queued"})


def fanout_lane(service: Service) -> Lane:
    return transactional_lane(audiences.FANOUT_LANE, service.transactions, partial(_turn, service))


async def _turn(service: Service, tx: Tx, task: Task) -> Failed | None:
    fanout = await store.lock(tx, task.parcel)
    if fanout is None:
        return None
    present = await service.catalog.present(tx)
    notification = present.project.notification_called(fanout.notification)
    if fanout.total is None:
        fanout.total = await audiences.size(tx, fanout.audience)
    notes: list[trace.Note] = []
    due_at, pieces = None, list(task.payload.get("pieces", ()))
    if notification is None:
        fanout.state = "cancelled"
        notes.append({"what": "skipped", "why": UNDEFINED, **fanout.about})
    elif await store.backlog(tx, await _lanes(tx, notification.channels), MOST_AHEAD) >= MOST_AHEAD:
        due_at = present.now + _PAUSE
    else:
        shadow = task.payload["shadow"] or service.settings.shadow
        notice = _notice(present, fanout, notification, task)
        notes = await _tell_chunk(tx, present, fanout, notice, pieces, shadow=shadow)
        if notice.mistakes:
            return Failed(notice.mistakes[0], "template")
    if fanout.state == "running":
        await tasks.add(tx, [fanout.next_task(due_at, pieces)])
    await store.save(tx, fanout)
    if notes:
        entry: trace.Entry = {"event_id": fanout.event_id, "source": fanout.source, "notes": notes}
        await trace.append(tx, service.name, [entry])
    return None


def _notice(present: Present, fanout: Fanout, notification: Notification, task: Task) -> Notice:
    mark_shared(task.payload["event"])
    event = event_from_json(task.payload["event"])
    notice = Notice(event, event.key, notification, event_scope(present.project, event), [])
    notice.excepted, notice.phone_defaults = fanout.left_out, present.project.app
    notice.cancellable = cancellable_in(task.payload) or [[CancelOn(keys=[fanout.id])]]
    notice.parcel, notice.whole = fanout.id, False
    return notice


async def _tell_chunk(
    tx: Tx, present: Present, fanout: Fanout, notice: Notice, pieces: list[Piece], *, shadow: bool
) -> list[trace.Note]:
    """Move the fan-out and its `pieces` on, and return the notes that nothing else keeps."""
    is_last = False
    if pieces:
        resume(notice, pieces.pop())
    else:
        members = await audiences.members(tx, fanout.audience, fanout.cursor, CHUNK)
        left_out, is_last = set(fanout.left_out), len(members) < CHUNK
        notice.recipients = [Recipient(id_, {}) for id_ in members if id_ not in left_out]
        notice.members = None if fanout.reached else fanout.total
        fanout.reached += len(members)
        fanout.cursor = members[-1] if members else fanout.cursor
    put_off = await carry_out_some(tx, present, [notice], shadow=shadow, amend=_as_bulk)
    pieces += [piece for _, piece in put_off]
    outcomes = Counter(f"{n.get('channel') or ''} {n['what']}".strip() for n in notice.notes)
    fanout.outcomes = outcomes + Counter(fanout.outcomes)
    if notice.cancelled:
        fanout.state = "cancelled"
    elif is_last and not pieces:
        fanout.state, fanout.cursor, fanout.total = "done", "", fanout.reached
    return [n for n in notice.notes if n["what"] not in _RECORDED and "task" not in n]


def _as_bulk(task: NewTask) -> None:
    if task["kind"] == "delivery":
        task["priority"] = PRIORITIES["low"]


async def _lanes(tx: Tx, channels: Collection[str]) -> list[str]:
    """Where messages on these channels queue."""
    lanes = ["mail"] if "mail" in channels else []
    if phones := tuple(channel for channel in channels if channel in ("whatsapp", "sms")):
        lanes += [PHONE_LANE, *(n for n in await tasks.lanes_in_use(tx) if n.startswith(phones))]
    return lanes
