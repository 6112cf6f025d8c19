"""What a live notification makes of an event. It sees only masked values, and sends nothing."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from recado.definitions import Notification, Project
from recado.definitions.content import event_scope
from recado.definitions.previews import caveats, rendered
from recado.definitions.recipients import not_understood, read_to
from recado.messages.addresses import Recipient
from recado.messages.events import event_from_json, read_event
from recado.messages.text import BadInput
from recado.render.locales import known_locale
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado_api.ops import events
from recado_api.ops.masking import listed_secrets, masked_with_copies

_ANYONE = {"name": "Ana", "email": "ana@example.com"}


@dataclass(slots=True)
class Preview:
    content: dict[str, Any] | None = None
    """For the first recipient. None if there is a `mistake`."""
    notes: list[str] = field(default_factory=list)
    mistake: str | None = None


def locales(project: Project, notification: Notification) -> list[str]:
    """Those that it is written in, the project's first."""
    written = [project.app.locale, *notification.locales]
    return list(dict.fromkeys(locale.replace("_", "-") for locale in written))


def senders(project: Project, name: str) -> list[str]:
    """The flows that send it."""
    return [
        flow.name
        for flow in project.flows.values()
        if any(node.step.notify and node.step.notify.name == name for node in flow.walk())
    ]


def event_types(project: Project, notification: Notification) -> list[str]:
    """Its own, or else those that start the flows that send it."""
    triggers = [project.flows[name].trigger for name in senders(project, notification.name)]
    return list(notification.event or [kind for each in triggers if each for kind in each.event])


async def newest_event(tx: Tx, catalog: Catalog, types: list[str]) -> dict[str, Any] | None:
    pages = [await events.page(tx, catalog, events.Filter(kind), per_page=1) for kind in types]
    stored = [event for page in pages for event in page.events]
    return max(stored, key=lambda event: event_from_json(event).time, default=None)


async def pasted_event(tx: Tx, catalog: Catalog, typed: str) -> dict[str, Any]:
    event = read_event(typed.encode(), {}, datetime.now(UTC)).as_json()
    return dict(masked_with_copies(event, await listed_secrets(tx, catalog)))


def preview(
    project: Project, notification: Notification, sample: dict[str, Any], locale: str | None
) -> Preview:
    """Without a locale, in the recipient's own."""
    if locale and not known_locale(locale):
        raise BadInput("`locale` is one such as es-MX or pt-BR")
    shown = Preview()
    try:
        event = event_from_json(sample)
        shown.notes += caveats(project, notification, event, ())
        people, mistakes = read_to(notification, event, event_scope(project, event))
        shown.notes += [f"it skips {mistake}" for mistake in mistakes[:3]]
        if notification.to and not people:
            shown.notes.append("its `to` names nobody in this event, so the recipient is made up")
        if len(people) > 1:
            shown.notes.append(f"this is for the first of its {len(people):,} recipients")
        person = people[0] if people else Recipient("example", dict(_ANYONE))
        if locale:
            person.details["locale"] = locale
        about_them = caveats(project, notification, event, [person])
        shown.notes += [note for note in about_them if note not in shown.notes]
        shown.notes += not_understood(person.details)
        shown.content = rendered(project, notification, event, person)
    except BadInput as error:
        shown.mistake = str(error)
    return shown
