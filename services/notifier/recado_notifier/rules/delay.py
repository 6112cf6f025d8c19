"""Notifications that wait, and the events that call them off."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from recado.definitions import Notification, Project
from recado.definitions.content import recipient_scope
from recado.messages.addresses import Recipient
from recado.messages.cancels import Cancellable, CancelOn
from recado.messages.events import Event, event_from_json
from recado.messages.text import BadInput
from recado.render.expressions import Scope
from recado.rules.cancels import Cancel, cancels_in, extended
from recado.rules.matching import counting_from, match_keys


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

    def cancellable(self, inherited: Cancellable) -> Cancellable:
        """All that cancels its messages, now and after it has ended."""
        if not self.keys:
            return inherited
        own = CancelOn(
            keys=self.keys,
            reader="notifier",
            since=self.since,
            triggers=[self.trigger],
            rivals=list(self.rivals),
        )
        return extended(inherited, own)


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
    return {
        key
        for awaited in notification.cancel_on or ()
        for shape in awaited.shapes
        for key in match_keys(shape, [awaited.match[path].value(scope) for path in shape.paths])
    }


def cancels_of(project: Project, event: Event) -> Iterator[Cancel]:
    return cancels_in(event, project.cancel_shapes.get(event.type, ()))
