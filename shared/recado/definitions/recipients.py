"""Reading a definition's `to` or `except`, whose roles are those that the file names."""

from collections.abc import Iterator, Mapping

from recado.definitions.notifications import Notification
from recado.definitions.project import Project
from recado.messages.addresses import Recipient, read_recipients
from recado.messages.events import NOTIFY, Event
from recado.render.expressions import Scope, Tree
from recado.render.locales import known_locale, known_timezone

_OF_A_PERSON = frozenset({"id", "name", "email", "phone", "locale", "timezone"})
"""A map in a file that has one of these keys is a person. Any other is a map of roles."""


def roles_in(to: Tree | None) -> list[str]:
    return list(_roles(to.source)) if to and isinstance(to.source, dict | list) else []


def roles_asked(project: Project, request: Event) -> list[str]:
    """The roles in a `recado.notify`'s own `to`. A flow of an earlier release didn't list them."""
    if isinstance(listed := request.data.get("roles"), list):
        return [role for role in listed if isinstance(role, str)]
    flow = project.flows.get(request.source.removeprefix("recado/flows/"))
    steps = [node.step.notify for node in flow.walk()] if flow else []
    return [role for step in steps if step for role in roles_in(step.to)]


def read_to(
    notification: Notification, event: Event, scope: Scope
) -> tuple[list[Recipient], list[str]]:
    """Whom it is for, and what was unreadable. A request's own `to` is in place of the file's."""
    roles = roles_in(notification.to)
    if event.type == NOTIFY and "to" in event.attributes:
        value = event.attributes["to"]
        roles += event.attributes.get("roles", ())
    else:
        value = notification.to and notification.to.value(scope)
    return read_recipients(value, roles, address_kinds(notification))


def read_except(notification: Notification, scope: Scope) -> tuple[list[Recipient], list[str]]:
    """A stand-in for no id leaves nobody out, which is no reason to hold back the rest."""
    excepted = notification.excepted
    value = excepted and excepted.value(scope)
    return read_recipients(value, roles_in(excepted), skip_no_id=True)


def address_kinds(notification: Notification) -> list[str]:
    """Text alone is an address only where the notification could be sent to it."""
    kinds = ["email"] if notification.mail else []
    return [*kinds, "phone"] if notification.whatsapp or notification.sms else kinds


def not_understood(details: Mapping[str, str | None]) -> Iterator[str]:
    """For the trace: the details in whose place the project's are used."""
    if (zone := details.get("timezone")) and not known_timezone(zone):
        yield f"the time zone {zone!r} wasn't understood: send one like America/Sao_Paulo"
    if (locale := details.get("locale")) and not known_locale(locale):
        yield f"the locale {locale!r} wasn't understood: send one like pt-BR"


def _roles(source: object) -> Iterator[str]:
    if isinstance(source, list):
        for item in source:
            yield from _roles(item)
    elif isinstance(source, dict) and _OF_A_PERSON.isdisjoint(source):
        yield from source
