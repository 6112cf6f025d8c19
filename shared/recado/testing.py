"""For an application's tests: record what it publishes and dispatches, with no Kafka."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic_core import from_json

from recado import client
from recado.jobs import Job
from recado.messages.events import NOTIFY, Event, event_from_json
from recado.messages.jobs import DISPATCH
from recado.messages.topics import EVENT_TOPICS


@dataclass(frozen=True, slots=True)
class Dispatched:
    id: str
    name: str
    args: dict[str, Any]
    queue: str
    due_at: datetime | None


@dataclass(frozen=True, slots=True)
class Recording:
    """In order, with data and arguments as the JSON that would have been sent."""

    events: list[Event] = field(default_factory=list)
    jobs: list[Dispatched] = field(default_factory=list)

    def published(self, type: str) -> list[Event]:
        return [event for event in self.events if event.type == type]

    def notified(self, name: str) -> list[dict[str, Any]]:
        """The `data`, and any `to`, of each call of `notify` for this notification."""
        return [e.data for e in self.published(NOTIFY) if e.attributes.get("subject") == name]

    def dispatched(self, job: Job[...]) -> list[Dispatched]:
        return [each for each in self.jobs if each.name == job.name]


@contextmanager
def record(*, run: Iterable[Job[...]] = ()) -> Iterator[Recording]:
    """Covers every thread. The jobs in `run` also run as they are dispatched, delayed or not."""
    recording, to_run = Recording(), {job.name: job for job in run}

    def take(topic: str, value: bytes) -> None:
        if topic in EVENT_TOPICS:
            recording.events.append(event_from_json(from_json(value)))
            return
        asked = DISPATCH.validate_json(value)
        repeated = any(earlier.id == asked.id for earlier in recording.jobs)
        recording.jobs.append(Dispatched(asked.id, asked.name, asked.args, topic, asked.due_at))
        if asked.name in to_run and not repeated:
            to_run[asked.name].run_as(asked.id, asked.args)

    client.diversions.append(take)
    try:
        yield recording
    finally:
        client.diversions.remove(take)
