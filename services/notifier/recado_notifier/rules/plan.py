"""The second half of a decision: one delivery for each recipient and channel of a notice."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic_core import to_json

from recado.definitions.content import addressed, inbox_item
from recado.definitions.recipients import not_understood
from recado.messages.addresses import Recipient
from recado.messages.ids import derive
from recado.messages.text import BadInput
from recado.rules.delivery import HISTORIC, SHADOW, NewDelivery, State
from recado.rules.directory import Directory
from recado.rules.secret_copies import Finder, copies_in
from recado.rules.secrets import finder_of, mask_text
from recado.rules.tasks import PRIORITIES, NewFailure, NewTask
from recado_notifier.rules.linking import link
from recado_notifier.rules.notices import Notice
from recado_notifier.rules.pieces import Pieces

REPLAN_LANE = "notifications"
"""Where a retry from the failed list sends what couldn't be planned."""
PHONE_LANE = "phone"
"""Where WhatsApp messages and SMS are rendered."""
ADDRESSES = {"mail": "email", "whatsapp": "phone", "sms": "phone"}
"""The recipient's detail that each channel sends to."""

_MISTAKES_SHOWN = 5


@dataclass(slots=True)
class Plan:
    """Everything that a batch of notices comes to."""

    now: datetime
    version: int
    directory: Directory
    shadow: bool = False
    listed: Collection[str] = ()
    """What the project says of its secret fields."""
    pieces: Pieces = field(default_factory=Pieces)
    inbox: list[dict[str, Any]] = field(default_factory=list)
    deliveries: list[NewDelivery] = field(default_factory=list)
    tasks: list[NewTask] = field(default_factory=list)
    failures: list[NewFailure] = field(default_factory=list)

    def add(self, notice: Notice) -> None:
        if notice.historic:
            if notice.recipients or notice.mistakes:
                notice.note("skipped", HISTORIC)
            return
        shared = notice.shared(shadow=self.shadow)
        shared["planned_at"] = self.now
        if notice.released_at:
            shared["released_at"] = notice.released_at
        if notice.mistakes and not notice.cancelled:
            self._fail_notice(notice, shared)
        for recipient, reason in notice.undecided:
            self._fail_recipient(notice, shared, recipient, mask_text(reason))
        items, rows, tasks = len(self.inbox), len(self.deliveries), len(self.tasks)
        writes_items = notice.recipients and notice.notification.inbox
        among = finder_of(notice.scope.names["event"], self.listed) if writes_items else None
        channels = notice.channels or notice.notification.channels
        for recipient in self.pieces.within(notice, notice.recipients, "plan"):
            self.pieces.spend(rows=len(channels))
            known = self.directory.complete(recipient, notice.event.as_of)
            for why in not_understood(known.details):
                notice.note("noted", why, to=recipient.label)
            for channel in channels:
                delivery_id = notice.delivery_id(recipient, channel)
                self._deliver(_Delivery(delivery_id, notice, recipient, channel, shared, among))
        if notice.notification.outcomes or notice.notification.fallbacks:
            planned = self.inbox[items:], self.deliveries[rows:], self.tasks[tasks:]
            self.tasks += link(notice, *planned, self.now, shadow=self.shadow)

    def _deliver(self, delivery: "_Delivery") -> None:
        notification = delivery.notice.notification
        reason = delivery.notice.cancelled or notification.objection(
            self.directory.preferences_of(delivery.recipient), delivery.channel
        )
        if reason:
            self._conclude(delivery, "skipped", reason)
        elif delivery.channel == "inbox":
            self._write_item(delivery)
        else:
            task = delivery.task("mail" if delivery.channel == "mail" else PHONE_LANE)
            if task["lane"] == PHONE_LANE:
                task["key"] = derive(delivery.recipient.identity, delivery.channel)
            task["version"] = self.version
            self.tasks.append(task)
            self._conclude(delivery, "pending", None)

    def _write_item(self, delivery: "_Delivery") -> None:
        notice, recipient = delivery.notice, delivery.recipient
        if recipient.id is None:
            return self._conclude(delivery, "skipped", "an address without an id has no inbox")
        if (
            (too_late_at := delivery.too_late_at)
            and too_late_at <= self.now
            and not notice.channels
        ):
            return self._fail(delivery, "expired", "it was already too late to send")
        try:
            scope = addressed(notice.scope, self.directory.complete(recipient, notice.event.as_of))
            data = inbox_item(notice.notification, scope)
        except BadInput as error:
            return self._fail(delivery, "template", str(error))
        if self.shadow:
            return self._conclude(delivery, "simulated", SHADOW.reason)
        self.pieces.spend(size=len(to_json(data)))
        item: dict[str, Any] = {
            "id": delivery.id,
            "recipient_id": recipient.id,
            "type": notice.notification.type,
            "data": data,
            "event_id": notice.event.id,
        }
        if delivery.secrets:
            item["secrets"] = sorted(copies_in(data, delivery.secrets)) or None
        self.inbox.append(item)
        notice.notes.append({"what": "done", **delivery.about})
        if notice.channels:
            self.deliveries.append(delivery.row("sent", None))
        return None

    def _conclude(self, delivery: "_Delivery", state: State, reason: str | None) -> None:
        self.deliveries.append(delivery.row(state, reason))
        what = {"pending": "queued", "simulated": "skipped"}.get(state, state)
        delivery.notice.notes.append(
            {"what": what, "why": reason, "task": delivery.id, **delivery.about}
        )

    def _fail(self, delivery: "_Delivery", cause: str, reason: str) -> None:
        reason = mask_text(reason)
        self.failures.append({**delivery.task(REPLAN_LANE), "cause": cause, "reason": reason})
        self._conclude(delivery, "failed", reason)

    def _fail_notice(self, notice: Notice, shared: dict[str, Any]) -> None:
        reason = "; ".join(notice.mistakes[:_MISTAKES_SHOWN])
        if len(notice.mistakes) > _MISTAKES_SHOWN:
            reason += f"; and {len(notice.mistakes) - _MISTAKES_SHOWN:,} more"
        reason = mask_text(reason)
        told = [*notice.told, *(r.identity for r in notice.recipients)]
        failure_id = derive(notice.key, notice.notification.stored_as)
        self.failures.append(_unplanned(failure_id, notice, shared, {"told": told}, reason))
        notice.note("failed", reason)

    def _fail_recipient(
        self, notice: Notice, shared: dict[str, Any], recipient: Recipient, reason: str
    ) -> None:
        """By themselves, since a retry of the whole notice wouldn't reach an audience's member."""
        failure_id, to = notice.delivery_id(recipient, "if"), recipient.label
        payload = {"recipient": recipient, "told": []}
        self.failures.append(_unplanned(failure_id, notice, shared, payload, reason, to=to))
        notice.note("failed", reason, to=to)


def _unplanned(
    failure_id: str,
    notice: Notice,
    shared: dict[str, Any],
    payload: dict[str, Any],
    reason: str,
    **about: str,
) -> NewFailure:
    failure: NewFailure = {
        "id": failure_id,
        "kind": "notification",
        "lane": REPLAN_LANE,
        "payload": payload,
        "event_id": notice.event.id,
        "source": notice.event.source,
        "about": {"notification": notice.notification.name, **about},
        "cause": "template",
        "reason": reason,
    }
    notice.share(failure, shared)
    return failure


@dataclass(slots=True)
class _Delivery:
    id: str
    notice: Notice
    recipient: Recipient
    channel: str
    shared: dict[str, Any]
    secrets: Finder | None

    @property
    def about(self) -> dict[str, Any]:
        name = self.notice.notification.name
        return {"notification": name, "to": self.recipient.label, "channel": self.channel}

    @property
    def too_late_at(self) -> datetime | None:
        limit = self.notice.notification.expires_after
        return (self.notice.released_at or self.notice.event.time) + limit if limit else None

    def row(self, state: State, reason: str | None) -> NewDelivery:
        event = self.notice.event
        return {
            "id": self.id,
            "event_id": event.id,
            "source": event.source,
            "notification": self.notice.notification.name,
            "channel": self.channel,
            "recipient_id": self.recipient.id,
            "address": self.recipient.details.get(ADDRESSES.get(self.channel, "")),
            "state": state,
            "reason": reason,
        }

    def task(self, lane: str) -> NewTask:
        payload: dict[str, Any] = {"recipient": self.recipient, "channel": self.channel}
        appointments = self.notice.appointments
        if appointments and (at := appointments.get(self.recipient.identity)):
            payload["appointment"] = at.isoformat()
        task: NewTask = {
            "id": self.id,
            "kind": "delivery",
            "lane": lane,
            "priority": PRIORITIES[self.notice.notification.priority],
            "payload": payload,
            "too_late_at": self.too_late_at,
            "event_id": self.notice.event.id,
            "source": self.notice.event.source,
            "about": self.about,
        }
        self.notice.share(task, self.shared)
        return task
