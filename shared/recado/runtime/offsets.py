"""Asking Kafka where topics end, and how far groups have read."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError, UnknownTopicOrPartitionError, for_code

from recado.runtime.kafka import KafkaUnavailable, client_options, start_client, stop_client
from recado.runtime.settings import Settings

TIMEOUT = 3
CONNECTING_TIMEOUT = 20
"""For a question that has connections to make first, each with its TLS and SASL handshakes."""


class MissingTopic(KafkaError):  # type: ignore[misc]
    def __str__(self) -> str:
        return f"the topic {self.args[0]} doesn't exist: run `recado migrate`"


class Offsets:
    """Connects on first use, and afresh after any trouble, which is a `KafkaUnavailable`.

    Topics and groups are named without the prefix. One question at a time.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin: AIOKafkaAdminClient | None = None
        self._reader: AIOKafkaConsumer | None = None

    async def __aenter__(self) -> "Offsets":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def ends(self, topics: Collection[str]) -> dict[str, dict[int, int]]:
        """The high watermark of each partition that the topics have now.

        Not the last stable offset: committed records may lie behind another's open transaction.
        """
        names = {self._settings.topic(topic): topic for topic in topics}
        async with self._asking(connected=self._reader is not None) as admin:
            partitions = []
            for topic in await admin.describe_topics(list(names)):
                if topic["error_code"] == UnknownTopicOrPartitionError.errno:
                    raise MissingTopic(topic["topic"])
                if topic["error_code"]:
                    raise for_code(topic["error_code"])(topic["topic"])
                numbers = (partition["partition"] for partition in topic["partitions"])
                partitions += [TopicPartition(topic["topic"], number) for number in numbers]
            if self._reader is None:
                options = client_options(self._settings)
                self._reader = AIOKafkaConsumer(**options, isolation_level="read_uncommitted")
                await start_client(self._reader, self._settings)
            found = await self._reader.end_offsets(partitions)
        ends: dict[str, dict[int, int]] = {topic: {} for topic in topics}
        for at in sorted(partitions):
            ends[names[at.topic]][at.partition] = found[at]
        return ends

    async def committed(self, group: str, topic: str) -> dict[int, int]:
        """By partition. Those for which the group has committed nothing are left out."""
        async with self._asking(connected=self._admin is not None) as admin:
            found = await admin.list_consumer_group_offsets(self._settings.group(group))
        name = self._settings.topic(topic)
        return {at.partition: it.offset for at, it in found.items() if at.topic == name}

    async def close(self) -> None:
        admin, reader, self._admin, self._reader = self._admin, self._reader, None, None
        if admin:
            await admin.close()
        if reader:
            await stop_client(reader)

    @asynccontextmanager
    async def _asking(self, *, connected: bool) -> AsyncIterator[AIOKafkaAdminClient]:
        patience = TIMEOUT if connected else CONNECTING_TIMEOUT
        try:
            async with asyncio.timeout(patience):
                if self._admin is None:
                    self._admin = AIOKafkaAdminClient(**client_options(self._settings))
                    await start_client(self._admin, self._settings)
                yield self._admin
        # The client asserts that it knows a broker, which it may not while they restart.
        except (KafkaError, OSError, AssertionError) as error:
            await self.close()
            reason = str(error) or f"no answer within {patience} s"
            raise KafkaUnavailable(f"Kafka is unavailable: {reason}") from None
