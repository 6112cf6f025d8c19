"""What may be sent, what a reply answers, and which way a message's state may move."""

import string
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from recado.messages.whatsapp import Channel, Content, MessageReceived, Send
from recado.rules.conversations import WINDOW, Conversation
from recado.rules.outcomes import Failed
from recado.rules.runs import Signal

WINDOW_CLOSED = "window_closed"

STATUSES = ("sent", "failed", "delivered", "read")

_PROGRESS = {status: rank for rank, status in enumerate(STATUSES, 1)}
_CONSENT = dict.fromkeys(("stop", "baja", "parar", "sair"), False) | dict.fromkeys(
    ("start", "alta", "voltar"), True
)


def progress(state: str) -> int:
    """A message that arrived outranks one that failed: providers may report both."""
    return _PROGRESS.get(state, 0)


def consent_in(message: MessageReceived) -> bool | None:
    """Whether it asks for messages or for none. A tap on a button named so is not such a wish."""
    if message.type != "text" or message.text is None:
        return None
    return _CONSENT.get(message.text.strip(f"{string.whitespace}\u00a0.!¡").casefold())


def run_of(send: Send) -> str | None:
    return send.step.run if send.step and send.origin == "flow" else None


def dismissal(
    send: Send, conversation: Conversation, spared: Collection[str], inside: Collection[str]
) -> Signal | None:
    """The cancel for a run that would talk with someone who is assigned or blocked.

    The runs that are `spared` handed the conversation over, and those `inside` it are talking
    already. A run that only tells the person something goes on.
    """
    run = run_of(send)
    if run is None or conversation.status == "open" or run in spared:
        return None
    if send.answer_within is None and run not in inside:
        return None
    return {"run_id": run, "kind": "cancel", "value": f"the conversation is {conversation.status}"}


def objection(
    send: Send, conversation: Conversation, opted_out: str | None, spared: Collection[str]
) -> str | None:
    """Why it must not go."""
    if opted_out and (send.channel == "sms" or not send.critical):
        return f"the recipient opted out: {opted_out}"
    if conversation.status == "blocked" and not (run_of(send) in spared or send.critical):
        return "the conversation is blocked"
    return None


def template_of(content: Content) -> Content | None:
    return Content(template=content.template) if content.template else None


def allowed_form(
    content: Content, channel: Channel, heard_at: datetime | None, now: datetime
) -> Content | Failed:
    """The free form while the 24-hour window is open, and else the template."""
    window_is_open = heard_at is not None and now - heard_at < WINDOW
    if channel == "sms" or (window_is_open and (content.text or content.media)):
        return content.model_copy(update={"template": None})
    return template_of(content) or Failed(
        "the recipient hasn't written in the last 24 hours, so only a template may go: add one",
        WINDOW_CLOSED,
    )


def throttle_wait(throttles: int) -> timedelta:
    """1, 4, 16, 64 and then 256 seconds, as Meta asks for one recipient."""
    return timedelta(seconds=4 ** min(throttles, 4))


def may_answer(
    message: MessageReceived, received_at: datetime, asked_at: datetime, deadline: datetime
) -> bool:
    # A provider's time is in whole seconds, so ours decides within the question's own second.
    typed_after = message.at >= asked_at.replace(microsecond=0) and received_at >= asked_at
    unspoken = message.type in ("reaction", "system", "edit", "revoke")
    return typed_after and message.at <= deadline and not unspoken


def newest_word(words: Iterable[tuple[datetime, str | None]]) -> str | None:
    """Why a person with several addresses is opted out, if they are."""
    return max(words, key=lambda word: word[0], default=(None, None))[1]
