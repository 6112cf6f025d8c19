"""From Kafka to a handler, and only then to a committed offset.

Faust's own consumer acknowledges what its agent failed to handle and reads aborted
transactions, so an aiokafka consumer fetches the batches instead.
"""

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Protocol, TypeVar

import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import (
    CommitFailedError,
    IllegalStateError,
    KafkaError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
)

from recado.runtime.breaker import Halted
from recado.runtime.decoding import bound_decoding, fetch, read_leniently
from recado.runtime.kafka import client_options, start_client, stop_client
from recado.runtime.logs import log_crash
from recado.runtime.offsets import MissingTopic
from recado.runtime.positions import Positions, consumed_by
from recado.runtime.settings import Settings
from recado.runtime.stalls import Wait
from recado.runtime.transactions import Stopping, Transactions, nap

log = structlog.get_logger()

T = TypeVar("T")

_FETCH_BYTES = 1_500_000
_COMMIT_TIMEOUT = 30
_BYTES_BETWEEN_COLLECTIONS = 10_000_000
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0


class Record(Protocol):
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


Handler = Callable[[Sequence[Record]], Awaitable[None]]
"""Returns once the records' effects are committed. It may be given the same records again."""


class Bridge:
    def __init__(
        self,
        settings: Settings,
        group: str,
        topics: Sequence[str],
        handle: Handler,
        transactions: Transactions,
        beat: Callable[[], None],
    ) -> None:
        self._settings = settings
        self._group = settings.group(group)
        self._topics = [settings.topic(topic) for topic in topics]
        self._handle = handle
        self._positions = Positions(self._group, self._topics, transactions)
        self._beat = beat
        self._committed: dict[TopicPartition, int] = {}
        self._uncollected = 0
        self._crashing: Wait | None = None
        self._held_back: Wait | None = None
        self._slow: dict[tuple[str, int], set[tuple[int, int]]] = {}
        """By partition, the offsets and timestamps in its last fetch that outlasted the session."""
        bound_decoding()

    async def run(self, stopping: asyncio.Event) -> None:
        """Consume until told to stop. After any Kafka error, start again from the last commit."""
        away: Wait | None = None
        while not stopping.is_set():
            self._beat()
            consumer, self._committed = self._consumer(), {}
            try:
                await _unless(stopping, self._subscribe(consumer))
                while not stopping.is_set():
                    await self._turn(consumer, stopping)
                    if away:
                        away.end()
                        away = None
            except UnicodeDecodeError:
                log.warning("a header's name isn't UTF-8: reading with the slower, lenient reader")
                read_leniently()
            except (KafkaError, OSError) as error:
                reason = str(error) if isinstance(error, MissingTopic) else repr(error)
                log.warning("Kafka is unavailable", group=self._group, reason=reason)
                away = away or Wait("kafka", "")
                away.reason = f"Kafka is unavailable: {reason}"
                await nap(stopping, 1)
            finally:
                await stop_client(consumer, patience=5)
        await self._positions.save()

    async def _subscribe(self, consumer: AIOKafkaConsumer) -> None:
        """Only to topics that exist: a broker might create one for us, with a single partition."""
        await start_client(consumer, self._settings)
        await self._positions.check_topics(consumer)
        consumer.subscribe(self._topics)

    def _consumer(self) -> AIOKafkaConsumer:
        session_ms = int(self._settings.kafka_session_timeout.total_seconds() * 1000)
        return AIOKafkaConsumer(
            **client_options(self._settings),
            group_id=self._group,
            enable_auto_commit=False,
            # We go to the earliest offset ourselves, to notice when that skips records.
            auto_offset_reset="none",
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 10,
            fetch_max_bytes=_FETCH_BYTES,
            max_partition_fetch_bytes=_FETCH_BYTES // 4,
            metadata_max_age_ms=30_000,
        )

    async def _turn(self, consumer: AIOKafkaConsumer, stopping: asyncio.Event) -> None:
        self._beat()
        records = await _unless(stopping, self._fetch(consumer)) or []
        self._note_open_transaction(None if records else _held_back(consumer))
        self._collect_garbage(records)
        began = time.monotonic()
        if unhandled := await self._hand_over(records):
            # They are fetched again, with whatever has come behind them.
            firsts = {(r.topic, r.partition): r.offset for r in reversed(unhandled)}
            for at, offset in firsts.items():
                with suppress(IllegalStateError):
                    consumer.seek(TopicPartition(*at), offset)
            pause = 4 * (time.monotonic() - began)
            await nap(stopping, min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))
            return
        if time.monotonic() - began > self._settings.kafka_session_timeout.total_seconds() / 2:
            self._remember_slow(records)
        if stopping.is_set() and not records:
            return  # The fetch was cut short, and may have moved the position.
        # Positions, not the records' offsets: they also pass transaction markers. After a
        # rebalance the commit fails, and receipts absorb the next owner's replay.
        with suppress(CommitFailedError, IllegalStateError):
            if (consumed := consumed_by(consumer)) != self._committed or records:
                await asyncio.wait_for(consumer.commit(), _COMMIT_TIMEOUT)
                self._committed = consumed
            await self._positions.note(consumer)

    def _collect_garbage(self, records: Sequence[Record]) -> None:
        """Python collects cycles by their number, and a few of the driver's can hold megabytes."""
        self._uncollected += sum(len(record.value or b"") for record in records)
        if self._uncollected > _BYTES_BETWEEN_COLLECTIONS:
            self._uncollected = 0
            gc.collect()

    def _note_open_transaction(self, at: TopicPartition | None) -> None:
        if at and not self._held_back:
            reason = f"a producer's open transaction holds back {at.topic}/{at.partition}"
            self._held_back = Wait("kafka", reason)
        elif self._held_back and not at:
            self._held_back.end()
            self._held_back = None

    async def _hand_over(self, records: Sequence[Record]) -> Sequence[Record]:
        """Returns the records from the first batch that the handler couldn't take."""
        if self._slow:
            records = [
                r
                for r in records
                if (r.offset, r.timestamp) not in self._slow.get((r.topic, r.partition), ())
            ]
        for start in range(0, len(records), self._settings.batch_size):
            try:
                await self._handle(records[start : start + self._settings.batch_size])
            except Stopping:
                raise
            except Halted:
                return records[start:]
            except Exception as error:
                if not self._crashing:
                    log_crash("a batch crashed", error, group=self._group)
                    self._crashing = Wait("failing", f"a batch fails with {type(error).__name__}")
                return records[start:]
            if self._crashing:
                self._crashing.end()
                self._crashing = None
            self._beat()
        return []

    def _remember_slow(self, records: Sequence[Record]) -> None:
        """Computing for long costs us our place in the group, so the commit may fail.

        A record that was set aside for that has no receipt, and would do the same at each replay.
        """
        slow: dict[tuple[str, int], set[tuple[int, int]]] = {}
        for r in records:
            slow.setdefault((r.topic, r.partition), set()).add((r.offset, r.timestamp))
        self._slow |= slow

    async def _fetch(self, consumer: AIOKafkaConsumer) -> list[Record]:
        while True:
            try:
                async with asyncio.timeout(60):
                    fetched = await fetch(consumer, timeout_ms=1000)
            except NoOffsetForPartitionError as error:
                await self._positions.begin(consumer, error.args[0])
            except OffsetOutOfRangeError as error:
                await self._positions.start_over(consumer, error.args[0])
            else:
                return [record for records in fetched.values() for record in records]


def _held_back(consumer: AIOKafkaConsumer) -> TopicPartition | None:
    """A partition with records that can't be read until some transaction has ended."""
    for at in consumer.assignment():
        stable, end = consumer.last_stable_offset(at), consumer.highwater(at)
        if stable is not None and end is not None and 0 <= stable < end:
            return at
    return None


async def _unless(stopping: asyncio.Event, work: Awaitable[T]) -> T | None:
    """The work's result, or None if the service stops first."""
    working = asyncio.ensure_future(work)
    stopped = asyncio.ensure_future(stopping.wait())
    try:
        await asyncio.wait([working, stopped], return_when=asyncio.FIRST_COMPLETED)
        if working.cancelled():
            raise KafkaError("the client gave up a request")
        return working.result() if working.done() else None
    finally:
        working.cancel()
        stopped.cancel()
