"""Statuses come in any order, and only ever move a message forward."""

from collections.abc import Sequence

from recado.messages.text import storable
from recado.messages.whatsapp import Party, Provider, StatusChanged
from recado.rules.conversations import Conversation, announcement
from recado.rules.secrets import mask_text
from recado.store import tasks
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado_whatsapp import rules
from recado_whatsapp.conversations import messages, people, store
from recado_whatsapp.conversations.clear_orders import AWAITING_STATUS
from recado_whatsapp.conversations.messages import Message
from recado_whatsapp.effects import Effects
from recado_whatsapp.providers import classify
from recado_whatsapp.receiving import early
from recado_whatsapp.sending import refusals
from recado_whatsapp.sending.late import fail_late


def event_id(status: StatusChanged) -> str:
    return f"{status.provider_id}/{status.status}"


async def take_early_status(tx: Tx, task: Task) -> None:
    await store.take_turn(tx)
    effects = Effects(task.claimed_at)
    status = StatusChanged.model_validate(task.payload["status"])
    await take_statuses(tx, [(task.payload["provider"], status)], effects, last_reading=True)
    await effects.write(tx)
    await refusals.tell_lanes(tx, effects.lanes)


async def take_statuses(
    tx: Tx,
    statuses: Sequence[tuple[Provider, StatusChanged]],
    effects: Effects,
    *,
    last_reading: bool = False,
) -> None:
    """Those of messages that something else sent from the same number are dropped in the end."""
    ids = await messages.ours(tx, {s.provider_id for _, s in statuses if not s.message_id})
    named = [(s.message_id or ids.get(s.provider_id, ""), p, s) for p, s in statuses]
    if not last_reading:
        effects.queued += [early.keep(p, s, effects.now) for id_, p, s in named if not id_]
    stored = await messages.load(tx, {id_ for id_, _, _ in named if id_})
    ours = [(stored[id_], provider, status) for id_, provider, status in named if id_ in stored]
    found = await people.recognise(tx, [_sighting(message, s) for message, _, s in ours])
    held: list[str] = []
    failed = {}
    for (message, provider, status), conversation in zip(ours, found, strict=True):
        if conversation is None or _is_behind(message, status):
            continue
        if message.state in ("unknown", "failed"):
            (held if message.queued else effects.unlisted).append(message.id)
        if message.state != status.status:
            await _take(tx, message, conversation, provider, status, effects)
        if message.state != status.status:  # It was turned away, which is no failure.
            continue
        effects.reported.append(message)
        if "probe" in message.handover and rules.proves_account(message.channel, message.state):
            del message.handover["probe"]
            effects.changed[message.id] = message
            effects.lanes[message.channel] = None
        if message.state == "failed" and not message.queued:
            failed[message.id] = (message, conversation)
        lineage = message.lineage or {}
        data = {
            "channel": message.channel,
            "message_id": message.id,
            "provider_id": status.provider_id,
            "status": status.status,
            "error_code": status.error_code,
            "error": message.reason if status.status == "failed" else None,
        }
        effects.queued.append(
            announcement(
                conversation, event_id(status), "message_status", status.at, data, **lineage
            )
        )
    for message, conversation in failed.values():
        if message.state == "failed":
            await fail_late(tx, message, conversation, None, effects)
    await tasks.hasten(tx, held)


async def _take(
    tx: Tx,
    message: Message,
    conversation: Conversation,
    provider: Provider,
    status: StatusChanged,
    effects: Effects,
) -> None:
    before = message.state
    _move(message, provider, status)
    if down := refusals.outage(message):
        effects.lanes[message.channel] = down
        message.handover.pop("probe", None)
    if refusals.fault_of(message).passes and before in ("pending", *AWAITING_STATUS):
        await refusals.turn_away(tx, message, conversation, effects, in_doubt=before == "unknown")
    effects.changed[message.id] = message
    effects.note(
        message, "waiting" if message.state == "pending" else message.state, message.reason
    )


def _sighting(message: Message, status: StatusChanged) -> people.Sighting:
    """Only the user id is news: a status may be older than a change of number."""
    party = Party(user_id=status.recipient.user_id) if status.recipient else Party()
    return people.Sighting(party, message.conversation_id)


def _is_behind(message: Message, status: StatusChanged) -> bool:
    arrived = status.status in ("delivered", "read")
    # A message that is sent anew keeps the id of the attempt that failed until the next has one.
    if message.state in ("pending", "unknown"):
        superseded = status.provider_id == message.provider_id
    else:
        superseded = message.provider_id not in (None, status.provider_id)
    superseded = superseded or status.provider_id in message.handover.get("refused", ())
    behind = rules.progress(status.status) < rules.progress(message.state)
    return behind or (superseded and not arrived)


def _move(message: Message, provider: Provider, status: StatusChanged) -> None:
    message.state = status.status
    message.provider, message.provider_id = provider, status.provider_id
    message.reason, message.error = f"{provider.title()} reported it as {status.status}", None
    if status.status == "failed":
        words = mask_text(storable(status.error or "no reason was given"))
        advice = classify(provider, status.error_code).advice
        message.reason += f" with {status.error_code}: {words}" + (f" ({advice})" if advice else "")
        message.error = {"code": status.error_code, "payload": {"error": words}}
