"""What a notification would say, for `recado preview` and the console."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from recado.definitions.content import (
    event_scope,
    holds_for,
    inbox_item,
    mail_content,
    may_hold,
    phone_content,
    recipient_scope,
)
from recado.definitions.notifications import CHANNELS, Notification
from recado.definitions.project import Project
from recado.messages.addresses import Recipient
from recado.messages.events import Event
from recado.rules import digests
from recado.rules.phone_content import fit

DIGESTED = 3


def caveats(
    project: Project, notification: Notification, event: Event, people: Sequence[Recipient]
) -> Iterator[str]:
    """Why it might not be sent as it is shown."""
    if notification.event and event.type not in notification.event:
        yield f"it is sent on {', '.join(notification.event)}, and this is {event.type}"
    scope, condition = event_scope(project, event), notification.condition
    if not may_hold(notification, scope):
        yield "its `if` is false for this event, so it would not be sent"
    elif condition and notification.asks_of_each:
        for person in people:
            if not holds_for(condition, scope, person):
                yield f"its `if` is false for {person.label}, who would not be sent it"
    if notification.opt_in:
        yield "it is sent only to those who turned it on"


def rendered(
    project: Project,
    notification: Notification,
    event: Event,
    person: Recipient,
    digested: int = DIGESTED,
) -> dict[str, Any]:
    """The recipient, and each channel's content or None. A digest has the event several times."""
    if notification.digest:
        event = digests.summary([event.as_json()] * digested, digested)
    scope = recipient_scope(project, event, person)
    shown: dict[str, Any] = {"recipient": person.as_json(), **dict.fromkeys(CHANNELS)}
    if notification.inbox and person.id is not None:
        shown["inbox"] = inbox_item(notification, scope)
    worded = notification.worded(scope.locale)
    if written := worded.mail:
        shown["mail"] = asdict(mail_content(project, notification, scope))
        shown["mail"]["reply_to"] = written.reply_to.text(scope) if written.reply_to else None
        shown["mail"]["attachments"] = [
            {"filename": f.filename, "content_type": f.content_type, "bytes": len(f.content)}
            for f in written.files(scope)
        ]
    for message in filter(None, [worded.whatsapp, worded.sms]):
        content = fit(phone_content(notification, message.sent_by, scope), message.sent_by)
        shown[message.sent_by] = content.model_dump(exclude_defaults=True)
    return shown
