"""Reading the `whatsapp` topic: one transaction for each batch, and each command once."""

from collections.abc import Sequence
from functools import partial

from recado.messages.ids import derive
from recado.messages.whatsapp import (
    WHATSAPP_COMMAND,
    Inbound,
    MessageReceived,
    Send,
    StatusChanged,
    WhatsappCommand,
)
from recado.rules.breakers import kind_of
from recado.rules.outcomes import Down
from recado.runtime.bridge import Record
from recado.runtime.commands import read_commands
from recado.runtime.metrics import RECORDS, count
from recado.runtime.records import Reject, recorded_at, reject
from recado.runtime.service import Service
from recado.store import receipts, recipients
from recado.store.sql import Tx
from recado_whatsapp import rules
from recado_whatsapp.conversations import store
from recado_whatsapp.effects import Effects
from recado_whatsapp.receiving import statuses
from recado_whatsapp.receiving.replies import take_replies
from recado_whatsapp.sending import orders, refusals

_Item = tuple[Record, WhatsappCommand]


async def obey(service: Service, records: Sequence[Record]) -> None:
    items = await read_commands(service, WHATSAPP_COMMAND, records)
    lanes: dict[str, Down | None] = {}
    work, set_aside = partial(_take, service, lanes), partial(_set_aside, service)
    await service.breaker(service.name).run_batch(items, work, set_aside, _kind)
    # Apart, since a claim locks its lane before the conversations. Should a crash lose this, the
    # next refusal pauses the lane, and the end of the probe's wait resumes it.
    if lanes:
        await service.transactions.run(partial(refusals.tell_lanes, news=lanes))


def _kind(item: _Item) -> str:
    _, command = item
    if isinstance(command, Send):
        return kind_of(command.about)
    return type(command.update).__name__


async def _take(
    service: Service, lanes: dict[str, Down | None], tx: Tx, items: Sequence[_Item]
) -> None:
    present = await service.catalog.present(tx)
    erased = await _to_erased(tx, items)
    await store.take_turn(tx)
    # A record older than the receipts can't be told from a replay.
    recent = [c for record, c in items if recorded_at(record) > present.now - receipts.RETENTION]
    by_key: dict[str, WhatsappCommand] = {}
    for command in recent:
        by_key.setdefault(_key(command), command)
    unseen = await receipts.take(tx, service.name, by_key)
    new = [command for key, command in by_key.items() if key in unseen]
    inbound = [command for command in new if isinstance(command, Inbound)]
    reports = [(i.provider, i.update) for i in inbound if isinstance(i.update, StatusChanged)]
    replies = [each for each in inbound if not isinstance(each.update, StatusChanged)]
    effects = Effects(present.now)
    await statuses.take_statuses(tx, reports, effects)
    await take_replies(tx, sorted(replies, key=lambda each: each.update.at), effects)
    sends = [command for command in new if isinstance(command, Send)]
    await orders.drop_erased(tx, [send for send in sends if send.id in erased], effects)
    await orders.accept(tx, present, [send for send in sends if send.id not in erased], effects)
    await effects.write(tx)
    lanes.update(effects.lanes)
    count(tx, RECORDS.labels("new"), len(new))
    count(tx, RECORDS.labels("duplicate"), len(recent) - len(new))
    count(tx, RECORDS.labels("too_old"), len(items) - len(recent))


async def _to_erased(tx: Tx, items: Sequence[_Item]) -> set[str]:
    """The ids of the messages whose recipient was erased while they were on their way."""
    sends = [(c, recorded_at(record)) for record, c in items if isinstance(c, Send)]
    if not sends:
        return set()
    marks = {rules.erasure_mark(send) for send, _ in sends}
    erased = await recipients.erased_at(tx, marks, min(send.as_of or at for send, at in sends))
    return {send.id for send, at in sends if rules.is_to_erased(send, at, erased)}


def _key(command: WhatsappCommand) -> str:
    if isinstance(command, Send):
        return command.id
    match command.update:
        case MessageReceived(id=id_):
            return derive("message", id_)
        case StatusChanged() as status:
            return derive("status", statuses.event_id(status))
        case other:
            return derive(other.model_dump_json())


async def _set_aside(service: Service, tx: Tx, item: _Item, reason: str) -> None:
    record, command = item
    whose = (command.event_id, command.source) if isinstance(command, Send) else (None, None)
    rejected = Reject(record, "unprocessable", reason, *whose)
    await reject(tx, service.name, service.settings.topic_prefix, [rejected])
