"""The stated limits, alone and in pairs. Each case takes a share of its full size, 1 or 0.1.

A case prepares what it needs, yields, and then does the work that is timed.
"""

import json
import random
import time
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from benchmarks.model import BadRun, Figures, expect
from benchmarks.shipped import producer
from benchmarks.workers import STALL_SECONDS
from recado.messages.addresses import MAX_RECIPIENTS
from tests.support.system import System
from tests.support.web import web

EVENT_BYTES = 990_000

_GREETED = "notifications WHERE data ->> 'title' = 'Hola, Ana ' || recipient_id"
_MAILED = "deliveries WHERE state = 'sent'"
_COMPLETED = "runs WHERE status = 'completed'"

Event = dict[str, Any]
Steps = Iterator[Figures | None]


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    full_size: str
    services: tuple[str, ...]
    steps: Callable[[System, float], Steps]
    """After the timed work it may yield figures of its own."""


def _followers(kind: str, done: str, system: System, share: float) -> Steps:
    count = round(MAX_RECIPIENTS * share)
    event = _padded(_event(kind, followers=_people(range(count))), EVENT_BYTES * share)
    yield None
    _send(system, [event])
    _wait_for(system, count, done)


def _long_text(system: System, share: float) -> Steps:
    event = _padded(_event("text", followers=_people(range(20))), EVENT_BYTES * share)
    yield None
    _send(system, [event])
    _wait_for(system, 20, _GREETED)


def _attachments(system: System, share: float) -> Steps:
    content = b64encode(random.Random(1).randbytes(round(72_000 * share))).decode()
    files = [{"filename": f"{number}.pdf", "content": content} for number in range(10)]
    yield None
    _send(system, [_event("mail", followers=_people(range(100)), files=files)])
    _wait_for(system, 100, _MAILED)


def _audience(system: System, share: float) -> Steps:
    count = round(MAX_RECIPIENTS * share)
    joined = _event("", audience="todos", recipients=_people(range(count)))
    news = _padded(_event("audience"), EVENT_BYTES * share)
    yield None
    _send(system, [joined | {"type": "recado.audience.subscribed"}])
    _wait_for(system, count, "memberships")
    _send(system, [news])
    _wait_for(system, count, _GREETED)


def _compressed(system: System, share: float) -> Steps:
    count = round(1000 * share)
    events = (_event("inbox", followers=_people([number])) for number in range(count))
    yield None
    _send(system, (_padded(event, EVENT_BYTES, repetitive=True) for event in events), "zstd")
    _wait_for(system, count, _GREETED)
    _wait_for(system, count, "events")


def _for_each(system: System, share: float) -> Steps:
    count = round(1000 * share)
    event = _padded(_event("for_each", followers=_people(range(count))), EVENT_BYTES * share)
    yield None
    _send(system, [event])
    _wait_for(system, count, _GREETED)


def _shared_wait(system: System, share: float) -> Steps:
    count = round(1000 * share)
    _send(system, (_event("waiting", sale=7) for _ in range(count)))
    _wait_for(system, count, "runs WHERE status = 'waiting'")
    answer = _padded(_event("opened", sale=7), EVENT_BYTES * share)
    yield None
    _send(system, [answer])
    _wait_for(system, count, _COMPLETED)


def _steps(system: System, share: float) -> Steps:
    yield None
    _send(system, [_event("steps", steps=round(9998 * share))])
    _wait_for(system, 1, _COMPLETED)


def _http_batch(system: System, share: float) -> Steps:
    count = round(1000 * share)
    batch = [_padded(_event("inbox", followers=_people([n])), 4900) for n in range(count)]
    [api] = (service for service in system.services if service.name == "api")
    key = {"authorization": f"Bearer {system.env['RECADO_API_KEY']}"}
    yield None
    web.post(f"{api.url}/api/v1/events", json=batch, headers=key, timeout=60).raise_for_status()
    _wait_for(system, count, _GREETED)


def _erasures(system: System, share: float) -> Steps:
    delays, count = round(100_000 * share), round(10_000 * share)
    _send(system, (_event("reminder", followers=_people([number])) for number in range(delays)))
    _wait_for(system, delays, "tasks WHERE lane = 'timers'")
    erased = {"type": "recado.recipient.erased"}
    yield None
    _send(system, (_event("", id=f"u{number}") | erased for number in range(count)))
    reset = _reset(system, "events")
    _wait_for(system, delays - count, "tasks")
    yield reset


def _backlog(system: System, share: float) -> Steps:
    count = round(200_000 * share)
    events = [_event("inbox", followers=_people([number % 10_000])) for number in range(count)]
    yield None
    _send(system, events)
    reset = _reset(system, "events-high")
    _wait_for(system, count, "notifications")
    yield reset


def _reset(system: System, topic: str) -> Figures:
    began = time.monotonic()
    _send(system, [_event("reset", user={"email": "ana@example.com"})], topic=topic)
    _wait_for(system, 1, _MAILED)
    return {"reset_seconds": time.monotonic() - began}


def _people(numbers: Iterable[int]) -> list[dict[str, Any]]:
    return [{"id": f"u{n}", "name": f"Ana u{n}", "email": f"u{n}@example.com"} for n in numbers]


def _event(kind: str, **data: Any) -> Event:
    return {"id": str(uuid4()), "source": "bench", "type": f"limit.{kind}", "data": data}


def _padded(event: Event, size: float, *, repetitive: bool = False) -> Event:
    """With text that brings it to this many bytes."""
    words = (round(size) - len(json.dumps(event))) // 8
    if repetitive:
        padding = "palabra " * words
    else:
        padding = "".join(f"{n:07} " for n in random.Random(1).choices(range(10**7), k=words))
    return event | {"data": event["data"] | {"padding": padding}}


def _send(
    system: System, events: Iterable[Event], compression: str = "none", topic: str = "events"
) -> None:
    kafka = producer(system, {"compression.type": compression, "message.max.bytes": 1_048_000})
    for event in events:
        kafka.produce(system.prefix + topic, json.dumps(event).encode(), event["id"])
    expect("the records that Kafka didn't take", kafka.flush(STALL_SECONDS), 0)


def _wait_for(system: System, count: int, rows: str) -> None:
    seen, began = None, (moved_at := time.monotonic())
    while (found := system.scalar(f"SELECT count(*) FROM {rows}")) != count:
        if found != seen:
            seen, moved_at = found, time.monotonic()
        if failure := system.scalar("SELECT reason FROM failures LIMIT 1"):
            raise BadRun(f"something failed: {failure}")
        if time.monotonic() - moved_at > STALL_SECONDS:
            raise BadRun(f"the work stopped at {found} rows of {rows}, and not {count}")
        # Counting takes processor time, so a longer wait asks less often.
        time.sleep(0.02 + (time.monotonic() - began) / 50)


_NOTIFIER, _BOTH = ("notifier",), ("notifier", "workflow")
_MANY = "10,000 recipients in a 1 MB event"

CASES = (
    Case("inbox", _MANY, _BOTH, partial(_followers, "inbox", _GREETED)),
    Case("mail", f"{_MANY}, by mail", _NOTIFIER, partial(_followers, "mail", _MAILED)),
    Case("digest", f"{_MANY}, with a digest", _NOTIFIER, partial(_followers, "digest", _GREETED)),
    Case("delay", f"{_MANY}, with a delay", _NOTIFIER, partial(_followers, "delay", _GREETED)),
    Case(
        "throttle",
        f"{_MANY}, with a throttle",
        _NOTIFIER,
        partial(_followers, "throttle", _GREETED),
    ),
    Case("audience", "10,000 members in one event, then a 1 MB event", _NOTIFIER, _audience),
    Case("text", "an inbox item of 1 MB for each of 20 people", _NOTIFIER, _long_text),
    Case("attachments", "10 files of 72 kB for each of 100 people", _NOTIFIER, _attachments),
    Case("compressed", "1,000 events of 1 MB, in zstd", (*_BOTH, "scheduler"), _compressed),
    Case("for-each", "1,000 `notify` steps on a 1 MB event", _BOTH, _for_each),
    Case("shared-wait", "a 1 MB answer to 1,000 waiting runs", ("workflow",), _shared_wait),
    Case("steps", "a run of 10,000 steps", ("workflow",), _steps),
    Case("http-batch", "1,000 events in a request of 5 MB", ("api", "notifier"), _http_batch),
    Case("erasures", "10,000 erasures beside 100,000 delays, then a reset", _NOTIFIER, _erasures),
    Case("backlog", "200,000 events, then a reset on `events-high`", _NOTIFIER, _backlog),
)
