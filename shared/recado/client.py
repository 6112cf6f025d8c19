"""Publishing events from Python. Each call returns only once Kafka has its event.

It reads `RECADO_KAFKA_*` and `RECADO_TOPIC_PREFIX`, and connects on first use.
"""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from pydantic_core import PydanticSerializationError, to_json

from recado.messages.events import NOTIFY, read_event
from recado.messages.text import BadInput
from recado.messages.topics import EventPriority, events_topic

SOURCE = "app"

diversions: list[Callable[[str, bytes], None]] = []
"""While there is one, the last gets each topic and value in Kafka's place: see `recado.testing`."""

Outgoing = tuple[str, bytes, bytes | None]
"""A topic, a value and a key."""


def publish(
    type: str,
    data: Any = None,
    *,
    id: str | None = None,
    source: str = SOURCE,
    subject: str | None = None,
    time: datetime | None = None,
    priority: EventPriority = "normal",
) -> str:
    """Return the event's id. Publishing the same `source` and `id` again changes nothing.

    With `priority="high"` it goes on `events-high`, and passes any backlog on `events`.
    Raises `BadInput`, or `KafkaUnavailable`, after which Kafka may have the event all the same.
    """
    event_id, outgoing = _event(type, data, id, source, subject, time, priority)
    send(outgoing)
    return event_id


async def apublish(
    type: str,
    data: Any = None,
    *,
    id: str | None = None,
    source: str = SOURCE,
    subject: str | None = None,
    time: datetime | None = None,
    priority: EventPriority = "normal",
) -> str:
    event_id, outgoing = _event(type, data, id, source, subject, time, priority)
    await asend(outgoing)
    return event_id


def notify(
    name: str,
    data: Any = None,
    *,
    to: Any = None,
    roles: Mapping[str, Any] | None = None,
    id: str | None = None,
    priority: EventPriority = "normal",
) -> str:
    """Ask for a notification by name. `to` is in place of its own: `{"email": …}`, an id…

    `roles` is like `to`, with a recipient or a list under each role's name.
    """
    return publish(NOTIFY, _asked(data, to, roles), id=id, subject=name, priority=priority)


async def anotify(
    name: str,
    data: Any = None,
    *,
    to: Any = None,
    roles: Mapping[str, Any] | None = None,
    id: str | None = None,
    priority: EventPriority = "normal",
) -> str:
    return await apublish(NOTIFY, _asked(data, to, roles), id=id, subject=name, priority=priority)


def send(outgoing: Outgoing) -> None:
    if diversions:
        diversions[-1](*outgoing[:2])
    else:
        # Imported here, so that a program pays for the Kafka client only once it publishes.
        from recado.runtime.background import publish_soon

        publish_soon(*outgoing).result()


async def asend(outgoing: Outgoing) -> None:
    if diversions:
        diversions[-1](*outgoing[:2])
    else:
        from recado.runtime.background import published

        await published(*outgoing)


def as_json(value: Any, what: str) -> bytes:
    """Dates, UUIDs, decimals, dataclasses and pydantic models are written as pydantic does."""
    try:
        return to_json(value, inf_nan_mode="null")
    except PydanticSerializationError as error:
        raise BadInput(f"{what} can't be written as JSON: {error}") from None


def _asked(data: Any, to: Any, roles: Mapping[str, Any] | None) -> dict[str, Any]:
    asked: dict[str, Any] = {"data": {} if data is None else data}
    if roles is not None:
        return asked | {"to": dict(roles) if to is None else [dict(roles), to], "roles": [*roles]}
    return asked if to is None else asked | {"to": to}


def _event(
    type: str,
    data: Any,
    id: str | None,
    source: str,
    subject: str | None,
    time: datetime | None,
    priority: EventPriority,
) -> tuple[str, Outgoing]:
    now = datetime.now(UTC)
    fields = {
        "specversion": "1.0",
        "id": uuid4() if id is None else id,
        "source": source,
        "type": type,
        "subject": subject,
        "time": time or now,
        "data": data,
    }
    value = as_json({name: v for name, v in fields.items() if v is not None}, "the event")
    key = str(subject).encode() if subject and type != NOTIFY else None
    return read_event(value, {}, now).id, (events_topic(priority), value, key)
