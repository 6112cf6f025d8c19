"""How every service reads `events`: parse, take receipts, act on the new ones, and trace all."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter

from recado.definitions import Project
from recado.messages.events import BadEvent, Event, read_event
from recado.rules.secrets import mask_text
from recado.runtime import tracing
from recado.runtime.breaker import Breaker
from recado.runtime.bridge import Record
from recado.runtime.decoding import CutValue
from recado.runtime.metrics import RECORDS, count
from recado.runtime.records import Reject, position, recorded_at, reject, too_large
from recado.runtime.service import Service
from recado.store import receipts, trace
from recado.store.commits import pending
from recado.store.sql import Tx
from recado.store.versions import Present

_DUPLICATE: list[trace.Note] = [{"what": "duplicate"}]


@dataclass(slots=True)
class Arrival:
    event: Event
    key: str
    record: Record
    recorded_at: datetime
    historic: bool = False
    """From before the installation began: it updates state, and must send nothing."""
    notes: list[trace.Note] = field(default_factory=list)
    """For the trace. The handler adds what it decided."""
    new: bool = False
    """It reached the handler."""


EventHandler = Callable[[Tx, Present, Sequence[Arrival]], Awaitable[None]]
"""Acts on events that its service has never seen, given oldest first."""

FollowUp = Callable[[Tx, Sequence[Arrival]], Awaitable[None]]


class Intake:
    """`follow_up` gets a transaction of its own, after the first and before the offsets move.

    It is given the duplicates too: they may be the replay of a batch that crashed in between.
    With `only`, other types of event and malformed records leave no receipt, trace or failure.
    """

    def __init__(
        self,
        service: Service,
        handle: EventHandler,
        follow_up: FollowUp | None = None,
        *,
        only: Callable[[Project, str], bool] | None = None,
    ) -> None:
        self._service = service
        self._handle = handle
        self._follow_up = follow_up
        self._only = only
        self._breaker = service.breaker(service.name)
        self._follow_up_breaker = Breaker(f"follow-up {service.name}", service.transactions)

    async def __call__(self, records: Sequence[Record]) -> None:
        arrivals, rejects, unread = [], [], []
        for record in records:
            if isinstance(record.value, CutValue):
                rejects.append(too_large(record, record.value))
                continue
            try:
                arrivals.append(_read(record))
            except BadEvent as error:
                rejects.append(Reject(record, "malformed", str(error), error.event_id))
            except Exception:
                unread.append(record)
        await self._breaker.run_batch(arrivals, self._accept, self._set_aside, _type_if_new)
        if unread:
            await self._breaker.run_batch(unread, _read_again, self._set_aside_unread, lambda _: "")
        if self._follow_up:
            await self._follow_up_breaker.run_batch(
                arrivals, self._follow_up, self._set_aside, attrgetter("event.type")
            )
        if rejects and not self._only:
            await self._service.transactions.run(lambda tx: self._reject(tx, rejects))

    async def _accept(self, tx: Tx, arrivals: Sequence[Arrival]) -> None:
        present = await self._service.catalog.present(tx)
        if only := self._only:
            arrivals = [each for each in arrivals if only(present.project, each.event.type)]
        # A record older than the receipts can't be told from a replay.
        horizon = present.now - receipts.RETENTION
        recent = [arrival for arrival in arrivals if arrival.recorded_at > horizon]
        unseen = await receipts.take(tx, self._service.name, {arrival.key for arrival in recent})
        new = []
        for arrival in recent:
            if arrival.key in unseen:
                unseen.remove(arrival.key)
                arrival.historic = present.is_historic(arrival.recorded_at, arrival.event.time)
                arrival.notes, arrival.new = [], True
                new.append(arrival)
            else:
                arrival.notes = _DUPLICATE
        if new and tracing.is_on():
            for arrival in new:
                _continue_trace(tx, arrival, present.now)
        if new:
            await self._handle(tx, present, sorted(new, key=attrgetter("event.time")))
        await trace.append(tx, self._service.name, [_entry(arrival) for arrival in recent])
        count(tx, RECORDS.labels("new"), len(new))
        count(tx, RECORDS.labels("duplicate"), len(recent) - len(new))
        count(tx, RECORDS.labels("too_old"), len(arrivals) - len(recent))

    async def _set_aside(self, tx: Tx, arrival: Arrival, reason: str) -> None:
        secrets = (await self._service.catalog.present(tx)).project.app.secrets
        event = arrival.event
        reason = mask_text(reason, secrets, {"data": event.data})
        rejected = Reject(arrival.record, "unprocessable", reason, event.id, event.source)
        await self._reject(tx, [rejected])

    async def _set_aside_unread(self, tx: Tx, record: Record, reason: str) -> None:
        secrets = (await self._service.catalog.present(tx)).project.app.secrets
        await self._reject(tx, [Reject(record, "unprocessable", mask_text(reason, secrets))])

    async def _reject(self, tx: Tx, rejects: Sequence[Reject]) -> None:
        horizon = (await self._service.catalog.present(tx)).now - receipts.RETENTION
        recent = [rejected for rejected in rejects if recorded_at(rejected.record) > horizon]
        await reject(tx, self._service.name, self._service.settings.topic_prefix, recent)
        count(tx, RECORDS.labels("too_old"), len(rejects) - len(recent))


def _read(record: Record) -> Arrival:
    at = recorded_at(record)
    event = read_event(record.value, _headers(record), at)
    return Arrival(event, event.key, record, at)


async def _read_again(_: Tx, records: Sequence[Record]) -> None:
    """Raises as it did the first time, so that a bug in the reader is treated like any other."""
    for record in records:
        _read(record)


def _type_if_new(arrival: Arrival) -> str | None:
    return arrival.event.type if arrival.new else None


def _continue_trace(tx: Tx, arrival: Arrival, since: datetime) -> None:
    """Whatever the event causes, in this transaction or a later one, lies under its span."""
    event = arrival.event
    # From the record, since a transaction that was rolled back has changed the event.
    headers = _headers(arrival.record)
    sent = read_event(arrival.record.value, headers, arrival.recorded_at).attributes
    about = {
        "cloudevents.event_id": event.id,
        "cloudevents.event_source": event.source,
        "cloudevents.event_type": event.type,
        "recado.record": position(arrival.record),
    }
    parent = sent.get(tracing.HEADER) or headers.get(tracing.HEADER)
    span = tracing.start("consume events", parent, about, kind="CONSUMER", since=since)
    event.attributes = {**sent, tracing.HEADER: span.traceparent}
    pending(tx).traceparents[event.source, event.id] = span.traceparent
    pending(tx).after_commit.append(span.end)


def _headers(record: Record) -> dict[str, str]:
    return {
        name.lower(): value.decode(errors="replace")
        for name, value in record.headers
        if value is not None
    }


def _entry(arrival: Arrival) -> trace.Entry:
    event = arrival.event
    return {
        "event_id": event.id,
        "source": event.source,
        "type": event.type,
        "record": position(arrival.record),
        "notes": arrival.notes,
    }
