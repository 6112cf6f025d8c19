"""The first half of a decision: which notifications an event sets off, and to whom."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from pydantic import ValidationError

from recado.definitions import Notification, Project
from recado.definitions.content import event_scope, may_hold
from recado.definitions.recipients import read_except, read_to, roles_asked
from recado.messages.addresses import BareAddress, Recipient, distinct
from recado.messages.cancels import Cancellable
from recado.messages.events import NOTIFY, Event
from recado.messages.ids import derive
from recado.messages.recipients import TYPES, audience_name
from recado.messages.text import BadInput
from recado.render.expressions import Scope
from recado.rules.cancels import cancellable_in
from recado.rules.conversations import not_asked_for
from recado.rules.flow_requests import HEADING
from recado.rules.phones import PhoneDefaults
from recado.rules.tasks import NewTask
from recado_notifier.rules.digest import Contents

UNDEFINED = "it is no longer defined"
EXCEPTED = "they are in `except`"
BY_ADDRESS = "address:"

Stage = Literal["if", "timing", "plan"]
"""What is next for a recipient: the condition, the delay, throttle or digest, or the channels."""


@dataclass(slots=True)
class Notice:
    """One notification, set off by one event."""

    event: Event
    key: str
    notification: Notification
    scope: Scope
    notes: list[dict[str, Any]]
    """The event's trace, which each decision adds to."""
    historic: bool = False
    recipients: list[Recipient] = field(default_factory=list)
    mistakes: list[str] = field(default_factory=list)
    """Why `if`, `to` or some of its entries couldn't be read."""
    channels: tuple[str, ...] | None = None
    """Narrows the notification's channels, when one delivery is retried."""
    told: Sequence[str] = ()
    """Who was already told, when a notice with mistakes is retried."""
    released_at: datetime | None = None
    """When its delay ended or its digest closed."""
    group: str | None = None
    """After a delay: the throttle or digest that is still ahead of its one recipient."""
    audience: str | None = None
    """Its members are told too, by a fan-out."""
    excepted: Sequence[str] = ()
    """The ids in `except`, and after `BY_ADDRESS` the addresses that it gives without an id."""
    phone_defaults: PhoneDefaults | None = None
    """By which national numbers are compared with those in `except`."""
    cancellable: Cancellable = ()
    cancelled: str | None = None
    """Why nobody is told after all."""
    undecided: list[tuple[Recipient, str]] = field(default_factory=list)
    """Those of whom its `if` couldn't be asked, and why."""
    appointments: dict[str, datetime] = field(default_factory=dict)
    """By recipient's identity, the time that its delay comes `before`."""
    parcel: str | None = None
    """The parcel that has its event already, which its tasks then share."""
    heading: dict[str, Any] | None = None
    """The rest of its event, if that parcel has only the data."""
    digest_of: Contents | None = None
    """For a digest some of whose events are stored apart: its tasks then only refer to those."""
    stage: Stage = "if"
    whole: bool = True
    """False if it has only some of its recipients: a retry of it would tell the others twice."""
    members: int | None = None
    """For the first chunk of a fan-out, the size of the audience."""

    @property
    def is_paced(self) -> bool:
        """Whether it has a delay, a throttle or a digest to pass before it is planned."""
        if not self.notification.is_paced or self.historic or self.channels or self.cancelled:
            return False
        return self.stage != "plan" and (self.released_at is None or self.group is not None)

    @property
    def left_out(self) -> list[str]:
        """The ids that its fan-out passes by: those in `except`, and those told through `to`."""
        told = (each.removeprefix("id:") for each in self.told if each.startswith("id:"))
        return [*self.excepted, *(r.id for r in self.recipients if r.id), *told]

    @property
    def bare_addresses(self) -> list[str]:
        return [r.label for r in self.recipients if isinstance(r, BareAddress)]

    def take_as_ids(self, ids: Collection[str]) -> None:
        """Where ids are mail addresses or phone numbers, text that is someone's id means them."""
        people = distinct(
            Recipient(r.label, {}, r.role) if isinstance(r, BareAddress) and r.label in ids else r
            for r in self.recipients
        )
        told = set(self.told)
        self.recipients = [person for person in people if person.identity not in told]

    def shared(self, *, shadow: bool) -> dict[str, Any]:
        """What each of its tasks needs to know of it."""
        shared: dict[str, Any] = {"notification": self.notification.name, "shadow": shadow}
        if self.digest_of:
            heading = replace(self.event, data={}, attributes={}).as_json()
            shared |= {"event": heading, "digest_of": self.digest_of}
        elif not self.parcel:
            shared["event"] = self.scope.names["event"]
        elif self.heading:
            shared[HEADING] = self.heading
        if self.cancellable:
            shared["cancel_on"] = self.cancellable
        return shared

    def share(self, task: NewTask, shared: dict[str, Any]) -> None:
        if self.parcel:
            task["parcel"], task["payload"] = self.parcel, shared | task["payload"]
        else:
            task["shared"] = shared

    def delivery_id(self, recipient: Recipient, channel: str) -> str:
        return derive(self.key, self.notification.stored_as, recipient.identity, channel)

    def note(self, what: str, why: str, **about: str) -> None:
        name = self.notification.name
        self.notes.append({"what": what, "why": why, "notification": name, **about})


def notices_of(
    project: Project, event: Event, key: str, notes: list[dict[str, Any]], *, historic: bool = False
) -> list[Notice]:
    notifications = project.notifications_for(event.type)
    cancellable: Cancellable = ()
    if event.type == NOTIFY:
        cancellable = _cancellable(event)
        event, asked_for = _unwrapped(project, event)
        notifications = [asked_for]
    if not notifications and event.type in project.cancel_shapes:
        notes.append({"what": "noted", "why": "it cancels the unsent notifications it matches"})
        return []
    if not notifications and event.type in TYPES:
        return []
    if not notifications:
        notes.append({"what": "ignored", "why": "no notification is for this type of event"})
        return []
    scope = event_scope(project, event)
    return [
        address(
            Notice(
                event,
                key,
                each,
                scope,
                notes,
                historic,
                cancellable=cancellable,
                phone_defaults=project.app,
            )
        )
        for each in notifications
    ]


def _cancellable(event: Event) -> Cancellable:
    """A flow's `notify` says what cancels its run."""
    try:
        return cancellable_in(event.data) if isinstance(event.data, dict) else ()
    except ValidationError:
        raise BadInput("only a flow's `notify` step writes `cancel_on` here: remove it") from None


def _unwrapped(project: Project, event: Event) -> tuple[Event, Notification]:
    """The event as the notification that it asks for should see it."""
    name = event.attributes.get("subject")
    if not isinstance(name, str) or not (notification := project.notification_called(name)):
        raise BadInput(f"it asks for notification {name!r}, which isn't defined")
    given = event.data if isinstance(event.data, dict) else {}
    attributes = dict(event.attributes)
    if "to" in given:
        attributes["to"] = given["to"]
        if isinstance(given["to"], dict | list) and (roles := roles_asked(project, event)):
            attributes["roles"] = roles
    unwrapped = replace(event, data=given.get("data") or {}, attributes=attributes)
    return unwrapped, notification


def address(notice: Notice) -> Notice:
    """Fill in the notice's recipients, or its mistakes."""
    condition = notice.notification.condition
    if why := not_asked_for(notice.event, condition.source if condition else None):
        notice.note("skipped", why)
        return notice
    reading = "if"
    try:
        if condition and not may_hold(notice.notification, notice.scope):
            notice.note("skipped", f"its condition is false: {condition.source}")
            return notice
        reading = "except"
        excepted = _excepted(notice)
        reading = "to"
        given = notice.event.attributes if notice.event.type == NOTIFY else {}
        notice.recipients, notice.mistakes = read_to(
            notice.notification, notice.event, notice.scope
        )
        for person in notice.recipients:
            if person.dropped:
                notice.note("noted", person.dropped, to=person.label)
        if excepted:
            notice.recipients = [r for r in notice.recipients if excepted.isdisjoint(_names(r))]
        reading = "audience"
        if (audience := notice.notification.audience) and "to" not in given:
            name = audience.value(notice.scope)
            notice.audience = None if name in (None, "") else audience_name(name)
    except BadInput as error:
        notice.mistakes.append(f"`{reading}`: {error}")
    if not notice.recipients and not notice.mistakes and not notice.audience:
        notice.note(
            "skipped", "`to` names nobody" + (" outside `except`" if notice.excepted else "")
        )
    return notice


def _excepted(notice: Notice) -> set[str]:
    """The ids and addresses of those in `except`, whose ids the notice keeps."""
    if notice.notification.excepted is None:
        return set()
    people, mistakes = read_except(notice.notification, notice.scope)
    if mistakes:
        raise BadInput(mistakes[0].replace(" of `to`", ""))
    ids = [p.label for p in people if p.id or isinstance(p, BareAddress)]
    for person in people:
        notice.notes.append(
            {
                "what": "skipped",
                "why": EXCEPTED,
                "notification": notice.notification.name,
                "to": person.label,
            }
        )
    strangers = [person for person in people if person.id is None]
    names = {*(f"id:{id_}" for id_ in ids), *(name for p in strangers for name in _names(p))}
    notice.excepted = [*ids, *(BY_ADDRESS + each for p in strangers for each in _names(p)[1:])]
    return names


def _names(person: Recipient) -> list[str]:
    """What `except` may know them by."""
    addresses = (person.details.get("email", "").lower(), person.details.get("phone"))
    return [person.identity, *filter(None, addresses)]


def notice_again(
    project: Project, name: str, event: Event, notes: list[dict[str, Any]]
) -> Notice | None:
    """For an event that was held back: its notification as it is defined now, to nobody yet."""
    if notification := project.notification_called(name):
        return Notice(event, event.key, notification, event_scope(project, event), notes)
    notes.append({"what": "skipped", "why": UNDEFINED, "notification": name})
    return None
