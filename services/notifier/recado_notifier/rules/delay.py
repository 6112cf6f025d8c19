"""Notifications that wait, and the events that call them off."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from recado.definitions import Notification, Project
from recado.definitions.content import recipient_scope
from recado.messages.addresses import Recipient
from recado.messages.events import Event, event_from_json
from recado.messages.text import BadInput
from recado.render.expressions import Scope
from recado.rules.matching import CLOCK_SKEW, counting_from, key_of, match_key
from recado.rules.outcomes import Done, Later, Skipped

BEHIND = Later("checking that no unread event cancels it", timedelta(seconds=1))


@dataclass(frozen=True, slots=True)
class Cancel:
    """An event that some notification's `cancel_on` listens for, under one match key."""

    key: str
    event: str
    """The event's own key."""
    event_id: str
    type: str
    time: datetime


@dataclass(frozen=True, slots=True)
class Delay:
    trigger: str
    since: datetime
    until: datetime
    keys: list[str]
    rivals: Sequence[str] = ()
    """The types that start such delays too. Of two such events, only the later one cancels."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Delay":
        since, until = (datetime.fromisoformat(stored[name]) for name in ("since", "until"))
        return cls(stored["trigger"], since, until, stored["keys"], stored["rivals"])

    def is_cancelled_by(self, cancel: Cancel) -> bool:
        started = (self.since + CLOCK_SKEW, self.trigger)
        if cancel.type in self.rivals and (cancel.time, cancel.event) < started:
            return False
        timely = self.since <= cancel.time <= self.until
        return timely and cancel.key in self.keys and cancel.event != self.trigger


def delay_of(notification: Notification, event: Event, scope: Scope) -> Delay | None:
    """A duration counts from the event's time, so a backlog adds nothing to it."""
    if notification.delay is None:
        return None
    until = max(notification.delay.end(event.time, scope), event.time)
    keys = sorted(_keys(notification, scope))
    return Delay(event.key, counting_from(event.time), until, keys, notification.event)


def brought_up_to_date(delay: Delay, project: Project, payload: Mapping[str, Any]) -> Delay:
    """Cancels are stored under the live `cancel_on`, which may have changed during the delay."""
    notification = project.notification_called(payload["notification"])
    if notification is None or notification.cancel_on is None:
        return delay
    event, recipient = event_from_json(payload["event"]), Recipient(**payload["recipient"])
    try:
        keys = _keys(notification, recipient_scope(project, event, recipient))
    except BadInput:
        return delay
    return replace(delay, keys=sorted({*delay.keys, *keys}))


def _keys(notification: Notification, scope: Scope) -> set[str]:
    keys = [
        match_key(shape, [awaited.match[path].value(scope) for path in shape.paths])
        for awaited in notification.cancel_on or ()
        for shape in awaited.shapes
    ]
    return set(filter(None, keys))


def cancels_in(project: Project, event: Event) -> Iterator[Cancel]:
    for shape in project.cancel_shapes.get(event.type, ()):
        if key := key_of(event.as_json(), shape):
            yield Cancel(key, event.key, event.id, event.type, event.time)


def decide(
    delay: Delay, cancels: Iterable[Cancel], read_until: datetime | None, now: datetime
) -> Done | Skipped | Later:
    """`cancels` must have been looked up after all events up to `read_until` were read."""
    if first := min(filter(delay.is_cancelled_by, cancels), key=lambda c: c.time, default=None):
        return Skipped(f"cancelled by {first.type}, event {first.event_id}")
    if now < delay.until:
        return Later("its delay isn't over", delay.until - now, planned=True)
    if delay.keys and (read_until is None or read_until < delay.until):
        return BEHIND
    return Done("its delay is over")
