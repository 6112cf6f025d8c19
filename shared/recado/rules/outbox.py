"""Messages for Kafka, committed with the work that caused them and relayed afterwards."""

from collections.abc import Iterable
from typing import Any

from pydantic_core import to_json

from recado.messages.topics import EVENTS_HIGH
from recado.rules.tasks import PRIORITIES, NewTask

LANE = "outbox"
BUNDLES_LANE = "outbox-bundles"
"""Its tasks are large, so it has few senders, and no lone message waits behind them."""
BUNDLE_BYTES = 100_000

_ABOUT = {"events": "bound for Kafka"}


def message(
    message_id: str, topic: str, value: Any, *, key: str | None = None, in_order: bool = False
) -> NewTask:
    """A task that publishes `value` as JSON. `in_order` keeps one key's messages in order."""
    return {
        "id": message_id,
        "kind": "message",
        "lane": LANE,
        "priority": PRIORITIES["high" if topic == EVENTS_HIGH else "normal"],
        "key": key if in_order else None,
        "payload": {"topic": topic, "key": key, "value": value},
    }


def bundled(tasks: Iterable[NewTask]) -> list[NewTask]:
    """The tasks, with the messages that need no order and aren't urgent packed into few.

    A task costs several times what publishing its message does. A bundled message can't be
    withdrawn, and one over `BUNDLE_BYTES` goes alone, so that Kafka's refusal hurts no other.
    """
    packed: list[NewTask] = []
    messages: list[dict[str, Any]] = []
    size = BUNDLE_BYTES
    for task in tasks:
        if task["lane"] != LANE or task.get("key") or task["payload"]["topic"] == EVENTS_HIGH:
            packed.append(task)
            continue
        length = len(to_json(task["payload"]))
        if size + length > BUNDLE_BYTES:
            messages, size = [], 0
            payload = {"messages": messages}
            packed.append({**task, "lane": BUNDLES_LANE, "payload": payload, "about": _ABOUT})
        messages.append(task["payload"])
        size += length
    return packed
