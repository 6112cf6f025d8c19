"""What templates see, and the messages that they make."""

from collections.abc import Mapping
from typing import Any, NoReturn

from recado.definitions.notifications import Notification
from recado.definitions.phone import Whatsapp
from recado.definitions.project import Project
from recado.definitions.text_language import in_language, text_scope, translated_keys
from recado.messages.addresses import Recipient
from recado.messages.events import Event
from recado.messages.text import BadInput
from recado.messages.whatsapp import Content
from recado.render.expressions import Condition, Scope
from recado.render.locales import known_locale, known_timezone
from recado.render.mail.layout import MailContent
from recado.rules.digests import DIGEST


def event_scope(project: Project, event: Event) -> Scope:
    """For what is read before there is a recipient, such as `to`."""
    app = project.app
    names = {"data": event.data, "event": event.as_json(), "app": app.as_json()}
    if DIGEST in event.attributes:
        names["digest"] = event.attributes[DIGEST]
    return Scope(names, app.locale, app.timezone)


def addressed(scope: Scope, recipient: Recipient) -> Scope:
    """An event's scope for one recipient, in their locale and zone where we know those."""
    locale, zone = recipient.details.get("locale"), recipient.details.get("timezone")
    return Scope(
        {**scope.names, "recipient": recipient.as_json()},
        (locale and known_locale(locale)) or scope.locale,
        (zone and known_timezone(zone)) or scope.timezone,
    )


def recipient_scope(project: Project, event: Event, recipient: Recipient) -> Scope:
    return addressed(event_scope(project, event), recipient)


def holds_for(condition: Condition, scope: Scope, recipient: Recipient) -> bool:
    """An `if` stays in the project's locale and zone, whoever it is asked of."""
    names = {**scope.names, "recipient": recipient.as_json()}
    return condition.holds(Scope(names, scope.locale, scope.timezone))


def may_hold(notification: Notification, scope: Scope) -> bool:
    """False if the event alone makes its `if` false, whoever the recipient is."""
    if notification.condition is None:
        return True
    if not notification.asks_of_each:
        return notification.condition.holds(scope)
    anyone = _Anyone()
    names = {**scope.names, "recipient": anyone}
    try:
        return notification.condition.holds(Scope(names, scope.locale, scope.timezone))
    except BadInput:
        if not anyone.was_read:
            raise
        return True


class _Anyone(Mapping[str, Any]):
    """Stands for `recipient`, and stops a condition as soon as that reads it."""

    was_read = False

    def _stop(self, *_: object) -> NoReturn:
        self.was_read = True
        raise BadInput("there is no recipient yet")

    __getitem__ = __iter__ = __len__ = _stop


def inbox_item(notification: Notification, scope: Scope) -> dict[str, Any]:
    """The item's `data`: title, body, link and icon, and the definition's own fields."""
    inbox = notification.worded(scope.locale).inbox
    assert inbox is not None
    body_scope = text_scope(notification, "inbox", "body", scope)
    scope = text_scope(notification, "inbox", "title", scope)
    own = inbox.data.value(scope) if inbox.data else None
    if own is None or own == []:  # PHP writes an empty map as a list.
        own = {}
    elif not isinstance(own, dict):
        raise BadInput("`inbox.data` must give a map")
    return {
        **own,
        "title": inbox.title.text(scope),
        "body": inbox.body.text(body_scope) if inbox.body else None,
        "link": (inbox.link.url(scope) or None) if inbox.link else None,
        "icon": inbox.icon.text(scope) if inbox.icon else None,
    }


def mail_scope(notification: Notification, scope: Scope) -> Scope:
    """In the language of the mail's body, which its layout and footer follow."""
    mail = notification.worded(scope.locale).mail
    return text_scope(notification, "mail", "template" if mail and mail.template else "body", scope)


def mail_content(
    project: Project,
    notification: Notification,
    scope: Scope,
    unsubscribe: Mapping[str, str] | None = None,
) -> MailContent:
    mail = notification.worded(scope.locale).mail
    assert mail is not None
    return project.mail_layout.render(
        mail.subject,
        mail.markdown,
        mail_scope(notification, scope),
        unsubscribe,
        text_scope(notification, "mail", "subject", scope),
    )


def phone_content(notification: Notification, channel: str, scope: Scope) -> Content:
    worded = notification.worded(scope.locale)
    message: Whatsapp = getattr(worded, channel)
    translated = translated_keys(worded, channel)
    # Twilio names each translation of a template by an id of its own, and takes no language.
    if message.language and ("language" in translated or "template" not in translated):
        template_scope = in_language(scope, message.language.text(scope))
    else:
        template_scope = text_scope(notification, channel, "template", scope)
    return message.content(text_scope(notification, channel, "text", scope), template_scope)
