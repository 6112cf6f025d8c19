"""A message that its provider accepted, and then reported as failed."""

from recado.messages.whatsapp import Send
from recado.rules.conversations import Conversation
from recado.rules.tasks import NewTask
from recado.store import failures
from recado.store.sql import Tx
from recado_whatsapp import opt_outs, rules
from recado_whatsapp.conversations import questions, store
from recado_whatsapp.conversations.messages import Message
from recado_whatsapp.effects import Effects
from recado_whatsapp.providers import classify
from recado_whatsapp.sending.orders import task_of


async def fail_late(
    tx: Tx, message: Message, conversation: Conversation, send: Send | None, effects: Effects
) -> None:
    """Send its template instead, or else tell its step, or else list it. Its task has ended.

    `send` is the order, where the task has only just ended and its step is yet to be told.
    """
    code = (message.error or {}).get("code")
    cause = classify(message.provider or "meta", code).cause
    send = send or (Send.model_validate(message.resend) if message.resend else None)
    if cause == "opted_out":
        stopped = opt_outs.refused_for(message.channel, code)
        effects.consent(conversation, stopped, message.reason, effects.now)
    if cause == rules.WINDOW_CLOSED:
        await store.close_window(tx, conversation.id, message.created_at)
        if send and (template := rules.template_of(send.content)) and template != send.content:
            task = task_of(send.model_copy(update={"content": template}), conversation.id)
            effects.queued.append(task)
            effects.note(message, "will retry", "the window was closed, so the template goes")
            message.state = "pending"
            if message.resend:
                message.resend["content"] = task["payload"]["content"]
            return
    known = {"id": message.id, "state": "failed", "code": code}
    if question := (await questions.close(tx, [message.id])).get(message.id):
        effects.told.append(question.signal("error", {**known, "error": message.reason}))
    elif send and send.step:
        effects.fail_step(send, message.reason, **known)
    else:
        task = task_of(send, conversation.id) if send else _unretriable(message)
        effects.listed.append({**task, "cause": cause, "reason": message.reason or ""})


def _unretriable(message: Message) -> NewTask:
    """Its secrets aren't kept for the failed list once the provider has taken it."""
    return {
        "id": message.id,
        "kind": "delivery",
        "lane": failures.NO_LANE,
        "payload": {},
        "event_id": message.event_id,
        "source": message.source,
        "about": {"channel": message.channel, "conversation": message.conversation_id},
    }
