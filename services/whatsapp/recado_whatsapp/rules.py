"""What may be sent, what a reply answers, and which way a message's state may move."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from recado.messages.whatsapp import Content, MessageReceived, Send
from recado.rules import consent
from recado.rules.conversations import AFTERTHOUGHTS, WINDOW, Conversation
from recado.rules.erasure import address_mark, was_erased
from recado.rules.outcomes import Failed, Skipped
from recado.rules.runs import Signal

WINDOW_CLOSED = "window_closed"

STATUSES = ("sent", "failed", "delivered", "read")

_PROGRESS = {status: rank for rank, status in enumerate(STATUSES, 1)}


def progress(state: str) -> int:
    """A message that arrived outranks one that failed: providers may report both."""
    return _PROGRESS.get(state, 0)


def proves_account(channel: str, state: str) -> bool:
    """Whether our account was let through. A carrier may still refuse it once an SMS is `sent`."""
    return state in STATUSES and (channel, state) != ("sms", "sent")


def run_of(send: Send) -> str | None:
    return send.step.run if send.step and send.origin == "flow" else None


def dismissal(
    send: Send, conversation: Conversation, spared: Collection[str], inside: Collection[str]
) -> Signal | None:
    """The cancel for a run that would talk with someone who is assigned or blocked.

    The runs that are `spared` handed the conversation over, and those `inside` it are talking
    already. Any other run goes on, unless it would question someone who is blocked.
    """
    run = run_of(send)
    if run is None or conversation.status == "open" or run in spared:
        return None
    if run not in inside and (send.answer_within is None or conversation.status != "blocked"):
        return None
    return {"run_id": run, "kind": "cancel", "value": f"the conversation is {conversation.status}"}


def interruption(send: Send, conversation: Conversation, spared: Collection[str]) -> Failed | None:
    """The error for a question to someone whom a person is attending to."""
    if send.answer_within is None or conversation.status != "assigned" or run_of(send) in spared:
        return None
    reason = f"the conversation is assigned to {conversation.assignee}, so a flow can't ask in it"
    return Failed(f"{reason}: release it, and retry the run", "assigned")


def objection(
    send: Send, conversation: Conversation, opted_out: str | None, spared: Collection[str]
) -> str | None:
    """Why it must not go."""
    if opted_out and (send.channel == "sms" or not send.critical):
        return f"the recipient opted out: {opted_out}"
    if conversation.status == "blocked" and not (run_of(send) in spared or send.critical):
        return "the conversation is blocked"
    return None


def turned_off(
    send: Send, conversation_ids: Collection[str], chosen: consent.Preferences
) -> str | None:
    """Why the recipient's choices stop it. A reply in a conversation that they began goes."""
    if (what := send.choosable) is None or send.reply_in in conversation_ids:
        return None
    return consent.objection(
        chosen,
        what.notification,
        send.channel,
        opt_in=what.opt_in,
        critical=send.critical,
        category=what.category,
    )


def erasure_mark(send: Send) -> str:
    return send.recipient_id or address_mark(send.to)


def is_to_erased(send: Send, ordered_at: datetime, erased: Mapping[str, datetime]) -> bool:
    return was_erased(erased, erasure_mark(send), send.as_of or ordered_at)


def template_of(content: Content) -> Content | None:
    if content.template is None:
        return None
    return Content(template=content.template, buttons=content.buttons)


def allowed_form(
    send: Send, heard_at: datetime | None, now: datetime, no_marketing: str | None
) -> Content | Failed | Skipped:
    """The free form while the 24-hour window is open, and else the template."""
    content, window_is_open = send.content, heard_at is not None and now - heard_at < WINDOW
    if send.channel == "sms" or (window_is_open and (content.text or content.media)):
        return content.model_copy(update={"template": None})
    return allowed_template(send, no_marketing) or Failed(
        "the recipient hasn't written in the last 24 hours, so only a template may go: add one",
        WINDOW_CLOSED,
    )


def allowed_template(send: Send, no_marketing: str | None) -> Content | Skipped | None:
    """`no_marketing` is how the person stopped marketing messages, if they did."""
    if (template := send.content.template) and no_marketing:
        reason = f"the recipient opted out of marketing: {no_marketing}"
        if template.category == "marketing":
            return Skipped(reason)
        if template.category is None and not send.critical:
            return Skipped(f"{reason} (a template with no `category` counts as marketing)")
    return template_of(send.content)


def throttle_wait(throttles: int) -> timedelta:
    """1, 4, 16, 64 and then 256 seconds, as Meta asks for one recipient."""
    return timedelta(seconds=4 ** min(throttles, 4))


def may_answer(
    message: MessageReceived, received_at: datetime, asked_at: datetime, deadline: datetime
) -> bool:
    # A provider's time is in whole seconds, so ours decides within the question's own second.
    typed_after = message.at >= asked_at.replace(microsecond=0) and received_at >= asked_at
    unspoken = message.type in ("system", *AFTERTHOUGHTS)
    return typed_after and message.at <= deadline and not unspoken


def newest_word(words: Iterable[tuple[datetime, str | None]]) -> str | None:
    """Why a person with several addresses is opted out, if they are."""
    return max(words, key=lambda word: word[0], default=(None, None))[1]
