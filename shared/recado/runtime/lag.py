"""What each group has yet to read, asked of Kafka, so that no consumer need be alive."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from recado.messages.topics import ALL
from recado.rules.queues import TOPIC_QUEUES, Backlog
from recado.runtime.decoding import bound_decoding
from recado.runtime.kafka import client_options, stop_client
from recado.runtime.offsets import TIMEOUT, Offsets
from recado.runtime.settings import Settings


async def topic_backlogs(settings: Settings, offsets: Offsets) -> list[Backlog]:
    """Raises `KafkaUnavailable`."""
    ends, backlogs = await offsets.ends(ALL), []
    for queue, (group, topic) in TOPIC_QUEUES.items():
        committed = await offsets.committed(group, topic)
        unread = {
            TopicPartition(settings.topic(topic), number): range(read, end)
            for number, end in ends[topic].items()
            if (read := max(committed.get(number, 0), 0)) < end
        }
        backlogs.append(await _measure(settings, queue, unread) if unread else Backlog(queue, 0, 0))
    return backlogs


async def _measure(
    settings: Settings, queue: str, unread: Mapping[TopicPartition, range]
) -> Backlog:
    """Leave out what Kafka has deleted, and look at the first record of each partition."""
    bound_decoding()
    reader = AIOKafkaConsumer(**client_options(settings), max_partition_fetch_bytes=1024)
    oldest = now = time.time()
    try:
        # A record that can't be read costs the age, and not the count.
        with suppress(KafkaError, OSError, UnicodeDecodeError):
            async with asyncio.timeout(TIMEOUT):
                await reader.start()
                reader.assign(list(unread))
                starts = await reader.beginning_offsets(list(unread))
                unread = {
                    at: range(max(it.start, starts[at]), it.stop) for at, it in unread.items()
                }
                unseen = {at for at, offsets in unread.items() if offsets}
                for at in unseen:
                    reader.seek(at, unread[at].start)
                first_of = partial(reader.getmany, timeout_ms=1000, max_records=1)
                while unseen and (fetched := await first_of(*unseen)):
                    unseen -= fetched.keys()
                    firsts = (records[0].timestamp / 1000 for records in fetched.values())
                    oldest = min([oldest, *(first for first in firsts if first > 0)])
    finally:
        await stop_client(reader)
    return Backlog(queue, sum(map(len, unread.values())), now - oldest)
