"""The outbox's lanes. A crash may repeat a message, but cannot lose one."""

from base64 import b64decode
from functools import partial
from typing import Any

from pydantic_core import to_json

from recado.messages.text import BadInput
from recado.rules import outbox
from recado.rules.outcomes import Done, Down, Failed, Outcome
from recado.rules.retries import REPEATABLE
from recado.runtime.kafka import KafkaUnavailable, Message, Publisher
from recado.runtime.lanes import Lane
from recado.store.tasks import Task

_PUBLISHED = Done("published")


def outbox_lane(publisher: Publisher) -> Lane:
    return _lane(outbox.LANE, publisher, senders=1000)


def bundles_lane(publisher: Publisher) -> Lane:
    return _lane(outbox.BUNDLES_LANE, publisher, senders=16)


def _lane(name: str, publisher: Publisher, *, senders: int) -> Lane:
    return Lane(name, partial(_publish, publisher), senders, lambda _: REPEATABLE)


async def _publish(publisher: Publisher, task: Task) -> Outcome:
    payloads = task.payload.get("messages", [task.payload])
    try:
        await publisher.publish([_message(payload) for payload in payloads])
    except KafkaUnavailable as error:
        return Down(str(error))
    except BadInput as error:
        return Failed(str(error), "too_large")
    return _PUBLISHED


def _message(payload: dict[str, Any]) -> Message:
    if raw := payload.get("raw"):
        headers = [(name, _decoded(value)) for name, value in raw["headers"]]
        value, key = _decoded(raw["value"]), _decoded(raw["key"])
        return Message(payload["topic"], value, key, headers, raw["timestamp_ms"])
    key = payload["key"] and payload["key"].encode()
    return Message(payload["topic"], to_json(payload["value"]), key)


def _decoded(value: str | None) -> bytes | None:
    return None if value is None else b64decode(value)
