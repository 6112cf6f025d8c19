"""Records that a consumer can't use, and records that it never got."""

import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from recado.messages.events import MAX_EVENT_BYTES, leading_id
from recado.messages.ids import derive
from recado.messages.text import storable
from recado.rules import outbox
from recado.rules.secrets import mask_text
from recado.rules.tasks import NewFailure
from recado.runtime.bridge import Record
from recado.runtime.decoding import CutValue
from recado.runtime.metrics import RECORDS, count
from recado.store import failures, receipts, trace
from recado.store.sql import Tx


@dataclass(frozen=True, slots=True)
class Reject:
    record: Record
    cause: str
    reason: str
    event_id: str | None = None
    source: str | None = None


def position(record: Record) -> str:
    return f"{record.topic}/{record.partition}/{record.offset}"


def recorded_at(record: Record) -> datetime:
    """The record's timestamp, or now if it has none that a calendar can hold."""
    if 0 <= record.timestamp < 10**14:
        return datetime.fromtimestamp(record.timestamp / 1000, UTC)
    return datetime.now(UTC)


def waits_by_topic(records: Sequence[Record]) -> dict[str, list[float]]:
    """The seconds since each record's timestamp: none if it has none, or one from the future."""
    now, waits = time.time() * 1000, defaultdict(list)
    for record in records:
        at = record.timestamp
        waits[record.topic].append((now - at) / 1000 if 0 < at < now else 0.0)
    return waits


def too_large(record: Record, start: CutValue) -> Reject:
    reason = f"{start.record_size:,} bytes once decompressed, over the limit of {MAX_EVENT_BYTES:,}"
    return Reject(record, "malformed", reason, leading_id(start))


async def reject(tx: Tx, service: str, prefix: str, rejects: Sequence[Reject]) -> None:
    """List the records as failed, once, however many consumers stumble on them.

    A retry publishes the record again as it was. Receipts keep that from the consumers that
    could use it the first time.
    """
    by_id = {derive(position(r.record), r.record.timestamp): r for r in rejects}
    new = await receipts.take(tx, "rejected", by_id)
    listed = [_failure(id_, rejected, prefix) for id_, rejected in by_id.items() if id_ in new]
    await failures.add(tx, listed)
    entries: list[trace.Entry] = [
        {
            "event_id": failure["event_id"] or "",
            "source": failure["source"],
            "record": failure["about"]["record"],
            "notes": [{"what": "rejected", "why": failure["reason"], "task": failure["id"]}],
        }
        for failure in listed
    ]
    await trace.append(tx, service, entries)
    count(tx, RECORDS.labels("rejected"), len(rejects))


def _failure(failure_id: str, rejected: Reject, prefix: str) -> NewFailure:
    record = rejected.record
    failure: NewFailure = {
        "id": failure_id,
        "kind": "record",
        "lane": outbox.LANE,
        "payload": {
            "topic": record.topic.removeprefix(prefix),
            "raw": {
                "key": _encoded(record.key),
                "value": _encoded(record.value),
                "headers": [(storable(name), _encoded(value)) for name, value in record.headers],
                "timestamp_ms": record.timestamp,
            },
        },
        "event_id": rejected.event_id or position(record),
        "source": rejected.source,
        "about": {"record": position(record)},
        "too_late_at": recorded_at(record) + receipts.RETENTION,
        "cause": rejected.cause,
        "reason": mask_text(storable(rejected.reason)),
    }
    if isinstance(record.value, CutValue):
        failure["lane"], failure["payload"] = failures.NO_LANE, {}
    return failure


def _encoded(value: bytes | None) -> str | None:
    return None if value is None else b64encode(value).decode()
