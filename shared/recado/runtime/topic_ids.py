"""Topics' ids, which tell a topic from an earlier one of the same name.

aiokafka's metadata request stops at version 5, and ids came with version 10 (Kafka 2.8).
"""

from collections.abc import Sequence
from typing import Any

from aiokafka.errors import UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

from recado.runtime.offsets import MissingTopic

_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_ID = (("id_high", Int64), ("id_low", Int64))
_BROKER = (("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)
_PARTITION = (
    *(("error_code", Int16), ("partition", Int32), ("leader", Int32), ("epoch", Int32)),
    *(("replicas", _NODES), ("isr", _NODES), ("offline", _NODES), _TAGS),
)
_TOPIC = (
    *(("error_code", Int16), ("topic", _TEXT), *_ID, ("is_internal", Boolean)),
    *(("partitions", CompactArray(*_PARTITION)), ("operations", Int32), _TAGS),
)


class _ResponseV10(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        *(("throttle_time_ms", Int32), ("brokers", CompactArray(*_BROKER))),
        *(("cluster_id", _TEXT), ("controller_id", Int32), ("topics", CompactArray(*_TOPIC))),
        *(("operations", Int32), _TAGS),
    )


class _RequestV10(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _ResponseV10
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("topic", _TEXT), _TAGS)),
        *(("create", Boolean), ("cluster_operations", Boolean), ("topic_operations", Boolean)),
        _TAGS,
    )


class _Metadata(Request[MetadataRequest_v4 | _RequestV10]):  # type: ignore[misc]
    """It never has the broker create a topic."""

    API_KEY = 3

    def __init__(self, topics: Sequence[str]) -> None:
        self._topics = topics

    def build(self, request_struct_class: Any) -> Any:
        if request_struct_class is _RequestV10:
            return _RequestV10([(0, 0, name, {}) for name in self._topics], False, False, False, {})
        return request_struct_class(self._topics, False)


async def topic_ids(client: Any, topics: Sequence[str]) -> dict[str, str | None]:
    """None where the broker has no ids. Raises a `KafkaError`, such as `MissingTopic`."""
    reply = await client.send(client.get_random_node(), _Metadata(topics))
    ids: dict[str, str | None] = {}
    for topic in reply.to_object()["topics"]:
        if topic["error_code"] == UnknownTopicOrPartitionError.errno:
            raise MissingTopic(topic["topic"])
        if topic["error_code"]:
            raise for_code(topic["error_code"])(topic["topic"])
        halves = topic.get("id_high", 0), topic.get("id_low", 0)
        ids[topic["topic"]] = "".join(f"{h % 2**64:016x}" for h in halves) if any(halves) else None
    return ids
