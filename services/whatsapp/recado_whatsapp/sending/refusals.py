"""A status that refuses our account or slows us down is an outage: its message waits again."""

from collections.abc import Mapping
from datetime import timedelta

import structlog

from recado.messages.whatsapp import Send, StepRef
from recado.rules.conversations import Conversation
from recado.rules.outcomes import Down
from recado.rules.retries import AFTER_DOWN
from recado.store import lanes
from recado.store.sql import Tx
from recado_whatsapp import rules
from recado_whatsapp.conversations import clear_orders, questions
from recado_whatsapp.conversations.messages import Message
from recado_whatsapp.effects import Effects
from recado_whatsapp.providers import Fault, classify
from recado_whatsapp.sending.orders import task_of

log = structlog.get_logger()

_REMEMBERED_ATTEMPTS = 10
_STEP_FAILED = "the provider turned it away, and by then its step had failed as unknown"
_NO_LONGER_ASKED = "the provider turned it away, and by then its question had ended"


def fault_of(message: Message) -> Fault:
    return classify(message.provider or "meta", (message.error or {}).get("code"))


def is_turned_away(message: Message) -> bool:
    """A status says that its latest attempt didn't go. The next claim clears this."""
    return message.state == "pending" and fault_of(message).passes


def outage(message: Message) -> Down | None:
    """What the message's error means for its lane."""
    fault = fault_of(message)
    if fault.kind not in ("operator", "slow_sender"):
        return None
    return Down(message.reason or "", timedelta(seconds=fault.seconds))


async def turn_away(
    tx: Tx, message: Message, conversation: Conversation, effects: Effects, *, in_doubt: bool
) -> None:
    """Undo the failure of a message that may be sent again. It stays failed if it can't be."""
    if not message.queued:
        if in_doubt and message.handover.get("step"):
            # Its run has acted on that, perhaps by sending anew.
            message.state, message.reason = "skipped", _STEP_FAILED
            return
        if (send := await _order_of(tx, message)) is None:
            return
        if (seconds := message.handover.get("answer_within")) is not None:
            if not (question := (await questions.close(tx, [message.id])).get(message.id)):
                message.state, message.reason = "skipped", _NO_LONGER_ASKED
                return
            step = StepRef(run=question.run_id, visit=question.visit)
            send = send.model_copy(update={"step": step, "answer_within": seconds})
        put_back(message, conversation, send, effects)
    message.state = "pending"
    refused = [*message.handover.get("refused", ()), message.provider_id or ""]
    message.handover["refused"] = refused[-_REMEMBERED_ATTEMPTS:]


def put_back(message: Message, conversation: Conversation, send: Send, effects: Effects) -> None:
    """Queue it in the place that it had, with the tries and the time that it had left."""
    wait = AFTER_DOWN
    if fault_of(message).kind == "slow_recipient":
        wait = rules.throttle_wait(message.throttles)
        message.throttles += 1
    effects.queued.append({**task_of(send, conversation.id), "due_at": effects.now + wait})
    effects.put_back.append(message)


async def tell_lanes(tx: Tx, news: Mapping[str, Down | None]) -> None:
    """Pause the lanes that statuses found refused, and resume those whose probe got through."""
    for lane, down in sorted(news.items()):
        if down:
            await lanes.pause(tx, lane, down.reason, down.after, by_status=True)
            log.warning("lane paused", lane=lane, reason=down.reason)
        elif await lanes.resume(tx, lane, by_status=True):
            log.info("lane resumed", lane=lane)


async def _order_of(tx: Tx, message: Message) -> Send | None:
    """Without its step, which was told when the provider took it."""
    order = message.resend or await clear_orders.load(tx, message.id)
    return Send.model_validate(order) if order else None
