"""An order to send becomes a message and its task. Only the task holds the clear content."""

from collections.abc import Sequence
from typing import Any

from recado.messages.text import BadInput
from recado.messages.whatsapp import Party, Send
from recado.rules import erasure
from recado.rules.conversations import is_id
from recado.rules.phones import PhoneDefaults, is_user_id, phone_of
from recado.rules.secrets import mask, mask_copies
from recado.rules.tasks import NewTask
from recado.store import conversations, deliveries, failures
from recado.store.sql import Tx
from recado.store.versions import Present
from recado_whatsapp import rules
from recado_whatsapp.conversations import messages, people
from recado_whatsapp.effects import Effects

SIMULATED = "simulated"
"""The lane of test runs, which neither wait for a provider nor use up its rate."""


def task_of(send: Send, conversation_id: str | None) -> NewTask:
    return {
        "id": send.id,
        "kind": "step" if send.step else "delivery",
        "lane": SIMULATED if send.simulate else send.channel,
        "key": conversation_id,
        "priority": send.priority,
        "payload": send.model_dump(mode="json", exclude_defaults=True),
        "too_late_at": send.too_late_at,
        "event_id": send.event_id,
        "source": send.source,
        "about": {"channel": send.channel, **send.about, "conversation": conversation_id},
    }


async def accept(tx: Tx, present: Present, sends: Sequence[Send], effects: Effects) -> None:
    sightings, mistakes = [], {}
    for send in sends:
        try:
            sightings.append(sighting_of(send.to, present.project.app))
        except BadInput as error:
            sightings.append(people.Sighting())
            mistakes[send.id] = str(error)
    rows, refused, attended = [], [], []
    for send, conversation in zip(sends, await people.recognise(tx, sightings), strict=True):
        if conversation is None:
            reason = mistakes.get(send.id, f"there is no conversation {send.to}")
            _refuse(send, reason, effects)
            refused.append({"id": send.id, "state": "failed", "reason": reason})
            continue
        rows.append(row_of(send, conversation.id))
        effects.queued.append(task_of(send, conversation.id))
        attended += [conversation] if send.origin == "operator" else []
    await messages.add(tx, rows)
    await deliveries.update(tx, refused)
    await conversations.attend(tx, attended)


async def drop_erased(tx: Tx, sends: Sequence[Send], effects: Effects) -> None:
    """As the erasure would have, had it found them queued. They open no conversation."""
    for send in sends:
        effects.note(send, "skipped", erasure.REASON)
        if run := rules.run_of(send):
            effects.told.append({"run_id": run, "kind": "cancel", "value": erasure.REASON})
    rows = [{"id": send.id, "state": "skipped", "reason": erasure.REASON} for send in sends]
    await deliveries.update(tx, rows)


def sighting_of(to: str, app: PhoneDefaults) -> people.Sighting:
    if is_id(to):
        return people.Sighting(conversation_id=to)
    alias = phone_of({"phone": to}, app)
    return people.Sighting(Party(user_id=alias) if is_user_id(alias) else Party(phone=alias))


def row_of(send: Send, conversation_id: str) -> dict[str, Any]:
    clear = send.content.model_dump(mode="json", exclude_defaults=True)
    content = mask_copies(mask(clear), send.secrets)
    again = send.model_dump(
        mode="json", exclude_defaults=True, exclude={"step", "answer_within", "secrets"}
    )
    return {
        "id": send.id,
        "conversation_id": conversation_id,
        "channel": send.channel,
        "direction": "out",
        "origin": send.origin,
        "state": "pending",
        "content": content,
        "lineage": send.lineage or None,
        "resend": again if content == clear else None,
        "event_id": send.event_id,
        "source": send.source,
    }


def _refuse(send: Send, reason: str, effects: Effects) -> None:
    effects.note(send, "failed", reason, **send.about)
    effects.fail_step(send, reason)
    if not send.step:
        task = task_of(send, None)
        task["lane"], task["payload"] = failures.NO_LANE, {}
        effects.listed.append({**task, "cause": "bad_number", "reason": reason})
