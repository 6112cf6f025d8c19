"""What people write: it is kept, may answer a question, and becomes an event."""

from collections.abc import Mapping, Sequence
from typing import Any

from recado.messages.ids import derive
from recado.messages.whatsapp import (
    Choice,
    ConsentChanged,
    IdentityChanged,
    Inbound,
    MessageReceived,
)
from recado.rules.conversations import MARKETING, SOURCE, Conversation, announcement
from recado.rules.phone_content import choice_in
from recado.rules.secrets import MASK, mask_received
from recado.store import conversations
from recado.store.sql import Tx
from recado_whatsapp import opt_outs, rules
from recado_whatsapp.conversations import messages, people, questions
from recado_whatsapp.conversations.questions import Question
from recado_whatsapp.effects import Effects


async def take_replies(tx: Tx, inbound: Sequence[Inbound], effects: Effects) -> None:
    """Take messages, and changes of consent and identity, in the order given."""
    found = await people.recognise(tx, [_sighting(each) for each in inbound])
    waiting = await questions.waiting(tx, {c.id for c in found if c})
    updates = [each.update for each in inbound]
    ours = await messages.ours(
        tx, {u.reply_to for u in updates if isinstance(u, MessageReceived) and u.reply_to}
    )
    asked = [question.id for own in waiting.values() for question in own]
    offered = await messages.offered(tx, {*asked, *ours.values()})
    rows, answered, written_in = [], [], []
    for each, conversation in zip(inbound, found, strict=True):
        update = each.update
        if conversation and isinstance(update, ConsentChanged):
            heed_control(each, conversation, effects)
        elif conversation and isinstance(update, MessageReceived):
            quoted = ours.get(update.reply_to or "")
            open_ = waiting[conversation.id]
            if question := hear(each, conversation, open_, quoted, offered, effects):
                answered.append(question.id)
            rows.append(_row(each, update, conversation))
            written_in.append(conversation)
    await messages.add(tx, rows)
    await questions.close(tx, answered)
    await conversations.attend(tx, written_in)


def heed_control(inbound: Inbound, conversation: Conversation, effects: Effects) -> None:
    """WhatsApp's own control stops and resumes marketing, and nothing else."""
    update = inbound.update
    assert isinstance(update, ConsentChanged)
    refusal = None if update.wanted else f"by {inbound.provider.title()}'s own control"
    effects.consent(conversation, MARKETING, refusal, update.at)


def hear(
    inbound: Inbound,
    conversation: Conversation,
    waiting: list[Question],
    quoted: str | None,
    offered: Mapping[str, Sequence[Choice]],
    effects: Effects,
) -> Question | None:
    """Decide what one message does. The question that it answers is taken out of `waiting`.

    `offered` has the choices of those questions and of the `quoted` message, by id.
    """
    message = inbound.update
    assert isinstance(message, MessageReceived)
    question = _answered(inbound, message, waiting, quoted)
    on_offer = offered.get(question.id if question else quoted or "", ())
    choice = choice_in(on_offer, message.text, message.button_id)
    quiet = _heed_consent(message, conversation, effects, is_choice=choice is not None)
    if quiet and not choice:
        question = None
    if choice and message.button_id and MASK not in choice.id:
        message = message.model_copy(update={"button_id": choice.id})
    if question:
        waiting.remove(question)
        answer = {"timed_out": False, **_said(message), "conversation": conversation.id}
        effects.told.append(question.signal("result", answer))
        quiet = f"it answered a question of run {question.run_id}"
    if not quiet and conversation.status != "open":
        quiet = f"the conversation is {conversation.status}"
    _announce(message, conversation, quiet, effects)
    return question


def _sighting(inbound: Inbound) -> people.Sighting:
    match inbound.update:
        case MessageReceived(sender=sender, channel="whatsapp", at=at):
            return people.Sighting(sender, on_whatsapp=True, heard_at=min(at, inbound.received_at))
        case MessageReceived(sender=party) | ConsentChanged(person=party):
            return people.Sighting(party)
        case IdentityChanged(before=before, after=after):
            return people.Sighting(after, on_whatsapp=True, before=before)
        case _:
            return people.Sighting()


def _heed_consent(
    message: MessageReceived, sender: Conversation, effects: Effects, *, is_choice: bool
) -> str | None:
    """Why the message starts nothing, if it is an opt-out."""
    wishes = opt_outs.wishes_in(message, is_choice=is_choice)
    for channel, wanted in wishes.items():
        refusal = None if wanted else f"they wrote {(message.text or '').strip()}"
        effects.consent(sender, channel, refusal, message.at)
    return "it was an opt-out" if wishes.get(message.channel) is False else None


def _answered(
    inbound: Inbound, message: MessageReceived, open_: Sequence[Question], quoted: str | None
) -> Question | None:
    """The question that it quotes, or else the newest. A button answers only its own message."""
    timely = [
        question
        for question in open_
        if rules.may_answer(message, inbound.received_at, question.asked_at, question.deadline)
    ]
    own = [question for question in timely if question.id == quoted]
    return next(iter(own if own or (quoted and message.button_id) else timely), None)


def _id(message: MessageReceived) -> str:
    return derive("received", message.id)


def _content(message: MessageReceived) -> dict[str, Any]:
    return message.model_dump(mode="json", include={"type", "text", "button_id", "media", "detail"})


def _said(message: MessageReceived) -> dict[str, Any]:
    return {**_content(message), "message_id": _id(message)}


def _announce(
    message: MessageReceived, conversation: Conversation, quiet: str | None, effects: Effects
) -> None:
    data = {"channel": message.channel, **_said(message), "reply_to": message.reply_to}
    marks = {"recadoconversation": conversation.id} | ({"recadoquiet": quiet} if quiet else {})
    effects.queued.append(
        announcement(conversation, message.id, "message_received", message.at, data, **marks)
    )
    note = {"what": "received", "why": quiet, "conversation": conversation.id}
    effects.traced.append({"event_id": message.id, "source": SOURCE, "notes": [note]})


def _row(inbound: Inbound, message: MessageReceived, conversation: Conversation) -> dict[str, Any]:
    return {
        "id": _id(message),
        "conversation_id": conversation.id,
        "channel": message.channel,
        "direction": "in",
        "state": "received",
        "content": mask_received(
            {name: value for name, value in _content(message).items() if value}
        ),
        "provider": inbound.provider,
        "provider_id": message.id,
        "event_id": message.id,
        "source": SOURCE,
    }
