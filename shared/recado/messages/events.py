"""CloudEvents 1.0, structured or binary."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from recado.messages.event_data import BYTES, read_data
from recado.messages.ids import derive
from recado.messages.text import BadInput, load_json, storable
from recado.messages.times import parse_time

MAX_EVENT_BYTES = 1_000_000
MAX_ATTRIBUTE_LENGTH = 255

NOTIFY = "recado.notify"
"""The type of event that asks for the notification named in its `subject`. Its data has the
notification's `data`, and perhaps a `to` in place of the notification's own."""
DEPTH = "recadodepth"
"""The attribute that counts how many runs in a row, each starting the next, led to an event."""
ORIGIN = "recadoorigin"
"""The attribute with the key of the event that began the runs and messages which led to this."""
AS_OF = "recadoasof"
"""The attribute with the time of the earlier event whose data this one passes on."""

# So that `why` finds an event that couldn't be parsed, if its id comes before its data.
_LEADING_ID = re.compile(r'[^{]*\{[^{[]*?"id"\s*:\s*"([^"]+)"')
_KEY = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CORE = frozenset({"specversion", "id", "source", "type", "time", "data", "data_base64"})


Lineage = dict[str, int | str]
"""The attributes `DEPTH` and `ORIGIN`, by which the runs that one event leads to are limited."""


class BadEvent(BadInput):
    """Not a usable event. It carries the id, where there was one, for `why` to find."""

    def __init__(self, message: str, event_id: str | None = None) -> None:
        super().__init__(message)
        self.event_id = event_id


@dataclass(slots=True)  # Not frozen: that would double the cost of making one.
class Event:
    id: str
    source: str
    type: str
    time: datetime
    data: Any
    attributes: Mapping[str, Any]
    """The optional attributes and extensions, such as `subject` and `traceparent`."""

    @property
    def key(self) -> str:
        """The event's identity: `source` and `id` together."""
        return derive(self.source, self.id)

    @property
    def depth(self) -> int:
        depth = str(self.attributes.get(DEPTH, ""))[:4]
        return int(depth) if depth.isdecimal() else 0

    @property
    def origin(self) -> str | None:
        """None for an event that came from outside."""
        origin = self.attributes.get(ORIGIN)
        return origin if type(origin) is str and _KEY.fullmatch(origin) else None

    @property
    def lineage(self) -> Lineage:
        """For the events that it leads to with no run in between."""
        return {DEPTH: self.depth, ORIGIN: self.origin or self.key}

    @property
    def as_of(self) -> datetime:
        """How old its data is, which is what an erasure goes by."""
        if AS_OF in self.attributes:
            with suppress(BadInput):
                return min(self.time, read_time(self.attributes[AS_OF], AS_OF))
        return self.time

    def as_json(self) -> dict[str, Any]:
        """The structured form, which is also what templates see as `event` or `trigger`."""
        return {
            **self.attributes,
            "specversion": "1.0",
            "id": self.id,
            "source": self.source,
            "type": self.type,
            "time": self.time.isoformat(),
            "data": self.data,
        }


def read_event(body: bytes | None, headers: Mapping[str, str], received_at: datetime) -> Event:
    """Read one event from a body and its headers, named as on Kafka and in lower case."""
    binary = "ce_id" in headers or "ce_type" in headers or "ce_specversion" in headers
    content_type = headers.get("content-type", "")
    envelope = content_type.lower().startswith("application/cloudevents")
    try:
        if body and len(body) > MAX_EVENT_BYTES:
            raise BadInput(f"{len(body):,} bytes, over the limit of {MAX_EVENT_BYTES:,}")
        if binary and not envelope:
            fields = {name[3:]: storable(v) for name, v in headers.items() if name[:3] == "ce_"}
            if content_type:
                fields["datacontenttype"] = storable(content_type)
            fields["data"] = read_data(body, fields.get("datacontenttype", ""))
        elif body:
            fields = load_json(body)
            # Python's SDK 1 puts the data's type in the header in structured mode too.
            if content_type and "json" not in content_type.lower() and isinstance(fields, dict):
                fields.setdefault("datacontenttype", storable(content_type))
        else:
            raise BadInput("the record has no value and no CloudEvents headers")
    except BadInput as error:
        event_id = storable(headers.get("ce_id", "")[:MAX_ATTRIBUTE_LENGTH])
        raise BadEvent(str(error), event_id or leading_id(body or b"")) from None
    return event_from_json(fields, received_at)


def leading_id(body: bytes) -> str | None:
    """The id of an event that can't be read, if it stands near the start."""
    found = _LEADING_ID.match(body[:2000].decode(errors="replace"))
    return (storable(found[1][:MAX_ATTRIBUTE_LENGTH]) or None) if found else None


def event_from_json(fields: Any, received_at: datetime | None = None) -> Event:
    """Read the structured form. An event is never later than `received_at`."""
    if not isinstance(fields, dict):
        raise BadEvent("an event must be a JSON object with `id`, `source` and `type`")
    event_id = None
    try:
        event_id = _required(fields, "id")
        if fields.get("specversion") not in (None, "1.0", 1):
            raise BadInput('`specversion` must be "1.0"')
        return Event(
            event_id,
            _required(fields, "source"),
            _required(fields, "type"),
            _time(fields.get("time"), received_at),
            _structured_data(fields),
            {k: v for k, v in fields.items() if k not in _CORE and v is not None},
        )
    except BadInput as error:
        raise BadEvent(str(error), event_id) from None


def _required(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    if type(value) is int:
        value = str(value)
    if value is None or value == "":
        raise BadInput(f"the event has no `{name}`")
    if not isinstance(value, str) or len(value) > MAX_ATTRIBUTE_LENGTH:
        raise BadInput(f"`{name}` must be text of at most {MAX_ATTRIBUTE_LENGTH} characters")
    # Distinct ids must not become one through the replacement of what can't be stored.
    if "\ufffd" in value or not value.isprintable():
        raise BadInput(f"`{name}` holds a control character or broken Unicode")
    return value


def read_time(spelling: object, name: str, unset: datetime | None = None) -> datetime:
    """An instant in UTC, where there is no zone to assume. `name` says what was being read.

    `unset` is the result for null, and for the zero time that stands for it.
    """
    wanted = "a time with its UTC offset, such as 2026-12-05T18:00:00Z"
    time = parse_time(spelling, name, wanted)
    if isinstance(time, datetime) and time.tzinfo is not None:
        if time.tzinfo is UTC:
            return time
        with suppress(OverflowError):
            return time.astimezone(UTC)
    if time is None and (unset or spelling is not None):
        return unset or datetime.min.replace(tzinfo=UTC)
    raise BadInput(f"{name} needs {wanted}")


def _time(spelling: object, received_at: datetime | None) -> datetime:
    time = read_time(spelling, "`time`", received_at)
    return min(time, received_at) if received_at else time


def _structured_data(fields: dict[str, Any]) -> Any:
    encoded = fields.get("data_base64")
    if encoded is None:
        data = fields.get("data")
        return {} if data is None else data
    if fields.get("data") is not None:
        raise BadInput("an event has `data` or `data_base64`, never both")
    try:
        body = base64.b64decode(encoded, validate=True)
    except (TypeError, ValueError):
        raise BadInput("`data_base64` is not base64") from None
    return read_data(body, str(fields.get("datacontenttype") or BYTES))
