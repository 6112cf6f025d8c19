"""Noticing that Kafka has lost records that a group hadn't read, and raising the alarm.

Kafka may have dropped the group's offsets too, so Postgres keeps a copy. The copy only tells
what was lost: reading always goes on from Kafka's offset, or else from its first record.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import (
    IllegalStateError,
    KafkaConnectionError,
    NodeNotReadyError,
    RequestTimedOutError,
)

from recado.messages.ids import derive
from recado.rules.tasks import NewFailure
from recado.runtime.database import DatabaseError
from recado.runtime.metrics import SKIPPED_OFFSETS, count
from recado.runtime.topic_ids import topic_ids
from recado.runtime.transactions import Transactions
from recado.store import failures, positions
from recado.store.positions import Position
from recado.store.sql import Tx

log = structlog.get_logger()

_SAVE_EVERY = 1.0
_CHECK_EVERY = 10.0


class Positions:
    """Of one group on this replica. The group and the topics have their whole names."""

    def __init__(self, group: str, topics: Sequence[str], transactions: Transactions) -> None:
        self._group = group
        self._topics = topics
        self._transactions = transactions
        self._topic_ids: dict[str, str | None] = {}
        self._read_from: dict[TopicPartition, str | None] = {}
        """The id of the topic to which each assigned partition's position belongs."""
        self._saved: set[Position] = set()
        self._unsaved: set[Position] = set()
        self._saved_at = self._checked_at = 0.0

    async def check_topics(self, consumer: AIOKafkaConsumer) -> None:
        """Raises `MissingTopic`."""
        self._topic_ids = await topic_ids(consumer._client, self._topics)
        self._checked_at = time.monotonic()

    async def begin(self, consumer: AIOKafkaConsumer, at: TopicPartition) -> None:
        """The group has no offset here. All such partitions go together: each round is slow."""
        others = list(consumer.assignment() - consumed_by(consumer).keys() - {at})
        committed = await consumer._coordinator.fetch_committed_offsets(others)
        without = [at, *(each for each in others if each not in committed)]
        await self.start_over(consumer, dict.fromkeys(without))

    async def start_over(
        self, consumer: AIOKafkaConsumer, wanted: Mapping[TopicPartition, int | None]
    ) -> None:
        """Go to the partitions' first records. Each has the offset that Kafka lacks, or None."""
        await self.check_topics(consumer)
        firsts = await consumer.beginning_offsets(list(wanted))
        starts = {
            at: Position(at.topic, at.partition, firsts[at], self._topic_ids[at.topic])
            for at in sorted(wanted)
        }

        async def record(tx: Tx) -> None:
            copies = await positions.load(tx, self._group)
            for at, here in starts.items():
                saved = copies.get(at)
                if saved and saved.topic_id and here.topic_id not in (None, saved.topic_id):
                    await self._report_new_topic(tx, here)
                elif (offset := wanted[at]) is not None:
                    await self._report_gap(tx, here, offset)
                elif saved and saved.next_offset < here.next_offset:
                    await self._report_gap(tx, here, saved.next_offset)
            await positions.save(tx, self._group, list(starts.values()))

        await self._transactions.run(record)
        self._saved, self._unsaved = set(), set()
        for at, here in starts.items():
            self._read_from[at] = here.topic_id
            with suppress(IllegalStateError):  # It has gone to another replica.
                consumer.seek(at, here.next_offset)

    async def note(self, consumer: AIOKafkaConsumer) -> None:
        """Once all that was fetched has been handled. It writes at most once a second."""
        consumed = consumed_by(consumer)
        if time.monotonic() - self._checked_at > _CHECK_EVERY:
            self._checked_at = time.monotonic()
            # One broker's silence is no reason to leave the group.
            with suppress(KafkaConnectionError, NodeNotReadyError, RequestTimedOutError):
                await self.check_topics(consumer)
        ids = self._topic_ids
        self._read_from = {at: self._read_from.get(at, ids[at.topic]) for at in consumed}
        # A new topic that has already outgrown our position gives no error.
        if stale := [at for at, id_ in self._read_from.items() if id_ and id_ != ids[at.topic]]:
            await self.start_over(consumer, dict.fromkeys(stale))
            return
        now = {
            Position(at.topic, at.partition, offset, ids[at.topic])
            for at, offset in consumed.items()
        }
        self._saved &= now
        self._unsaved = now - self._saved
        if time.monotonic() - self._saved_at > _SAVE_EVERY:
            await self.save()

    async def save(self) -> None:
        """It doesn't wait out an outage: the next turn tries again."""
        if unsaved := list(self._unsaved):
            self._saved_at = time.monotonic()
            with suppress(*DatabaseError):
                await self._transactions.once(lambda tx: positions.save(tx, self._group, unsaved))
                self._saved.update(unsaved)
                self._unsaved = set()

    async def _report_gap(self, tx: Tx, here: Position, wanted: int) -> None:
        group, first = self._group, here.next_offset
        if wanted < first:
            reason = f"Kafka deleted offsets {wanted} to {first - 1} before {group} had read them"
        else:
            reason = f"Kafka no longer reaches offset {wanted}; {group} starts again from {first}"
        failure_id = derive("gap", group, here.topic, here.partition, wanted)
        await _raise_alarm(tx, failure_id, here, wanted, reason)

    async def _report_new_topic(self, tx: Tx, here: Position) -> None:
        reason = f"{here.topic} was deleted and made anew; what {self._group} hadn't read is lost"
        failure_id = derive("new topic", self._group, here.topic_id or "")
        await _raise_alarm(tx, failure_id, here, here.next_offset, reason)


def consumed_by(consumer: AIOKafkaConsumer) -> dict[TopicPartition, int]:
    """What a commit would write: the next offset of each partition that has one."""
    assignment = consumer._subscription.subscription.assignment
    consumed = assignment.all_consumed_offsets() if assignment else {}
    return {at: each.offset for at, each in consumed.items()}


async def _raise_alarm(tx: Tx, failure_id: str, here: Position, wanted: int, reason: str) -> None:
    """In the log, in a metric and in the failed list."""
    failure: NewFailure = {
        "id": failure_id,
        "kind": "record",
        "lane": failures.NO_LANE,
        "payload": {},
        "about": {"record": f"{here.topic}/{here.partition}/{wanted}"},
        "cause": "skipped_offsets",
        "reason": reason,
    }
    await failures.add(tx, [failure])
    count(tx, SKIPPED_OFFSETS.labels(here.topic), max(1, here.next_offset - wanted))
    log.error("skipped offsets", topic=here.topic, partition=here.partition, reason=reason)
