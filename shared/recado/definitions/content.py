"""What templates see, and the inbox item that they make."""

from typing import Any

from recado.definitions.notifications import Notification
from recado.definitions.project import Project
from recado.messages.addresses import Recipient
from recado.messages.events import Event
from recado.messages.text import BadInput
from recado.render.expressions import Scope
from recado.render.locales import known_locale, known_timezone
from recado.rules.digests import DIGEST


def event_scope(project: Project, event: Event) -> Scope:
    """For `if` and `to`, which come before there is a recipient."""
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


def inbox_item(notification: Notification, scope: Scope) -> dict[str, Any]:
    """The item's `data`: title, body, link and icon, and the definition's own fields."""
    inbox = notification.worded(scope.locale).inbox
    assert inbox is not None
    own = inbox.data.value(scope) if inbox.data else None
    if own is None or own == []:  # PHP writes an empty map as a list.
        own = {}
    elif not isinstance(own, dict):
        raise BadInput("`inbox.data` must give a map")
    return {
        **own,
        "title": inbox.title.text(scope),
        "body": inbox.body.text(scope) if inbox.body else None,
        "link": (inbox.link.url(scope) or None) if inbox.link else None,
        "icon": inbox.icon.text(scope) if inbox.icon else None,
    }
