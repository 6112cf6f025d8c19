"""What `/metrics` reports. docs/monitoring.md explains each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from prometheus_client import Counter, Gauge, Histogram

from recado.store.commits import pending
from recado.store.sql import Tx

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 30, 60, 300, 900, 3600)

RECORDS = Counter("recado_records", "Kafka records consumed, by what came of them.", ["outcome"])
SKIPPED_OFFSETS = Counter(
    "recado_skipped_offsets", "Records that Kafka deleted before they were read.", ["topic"]
)
ATTEMPTS = Counter("recado_attempts", "Attempts at tasks, by outcome.", ["lane", "outcome"])
HANDLED = Counter("recado_handled", "Records processed and tasks claimed.", ["queue"])
WAIT = Histogram(
    "recado_wait_seconds",
    "Time until processing, of the item in each batch that waited longest.",
    ["queue"],
    buckets=_SECONDS,
)
WATERMARK_DELAY = Histogram(
    "recado_watermark_delay_seconds",
    "How far behind the clock a group's deadlines may fire.",
    ["group"],
    buckets=_SECONDS,
)
STUCK_LOOPS = Gauge("recado_stuck_loops", "Loops of this replica that have stopped turning.")
STALLED = Gauge("recado_stalled_seconds", "How long a loop has stood still.", ["loop", "cause"])

REACHABLE = Gauge("recado_reachable", "Whether a server answered the last sample.", ["server"])
LAG = Gauge("recado_consumer_lag", "Records that a group has yet to commit.", ["group", "topic"])
DUE = Gauge("recado_due_tasks", "Tasks that are due and unclaimed.", ["queue"])
OLDEST_AGE = Gauge("recado_oldest_age_seconds", "The age of a queue's oldest item.", ["queue"])
PAUSED = Gauge("recado_lane_paused", "1 for a lane whose destination is down.", ["lane"])
FAILURES = Gauge("recado_failures", "The failed list.", ["cause"])
RECENT_FAILURES = Gauge("recado_recent_failures", "The failed list's last hour.", ["cause"])

REQUESTS = Counter("recado_api_requests", "Requests to the api.", ["route", "status"])
REQUEST_TIME = Histogram("recado_api_request_seconds", "Time to answer a request.", ["route"])


def count(tx: Tx, counter: Counter, amount: int) -> None:
    """Count once the transaction has committed, so that a batch that is retried counts once."""
    pending(tx).after_commit.append(partial(counter.inc, amount))


@dataclass(slots=True)
class Tally:
    queue: str
    handled: int = 0
    total_wait: float = 0
    longest_wait: float = 0


class Meter:
    """Throughput and time until processing, for Prometheus and for the next heartbeat."""

    def __init__(self) -> None:
        self._tallies: dict[str, Tally] = {}

    def observe(self, queue: str, waits: Sequence[float]) -> None:
        """One batch, by the seconds that each of its items waited."""
        batch = Tally(queue, len(waits), sum(waits), max(waits))
        HANDLED.labels(queue).inc(batch.handled)
        WAIT.labels(queue).observe(batch.longest_wait)
        self.add(batch)

    def add(self, more: Tally) -> None:
        tally = self._tallies.setdefault(more.queue, Tally(more.queue))
        tally.handled += more.handled
        tally.total_wait += more.total_wait
        tally.longest_wait = max(tally.longest_wait, more.longest_wait)

    def take(self) -> list[Tally]:
        taken, self._tallies = self._tallies, {}
        return list(taken.values())
