"""Queues as operators see them: a group's place in a topic, or a lane's due tasks."""

from collections.abc import Collection
from dataclasses import dataclass

from recado.messages.topics import EVENTS, EVENTS_HIGH, JOB_QUEUES, WHATSAPP, WORKFLOWS
from recado.rules import jobs

EVENT_READERS = ("notifier", "workflow", "scheduler")


def high_group(service: str) -> str:
    """The group in which a service reads `events-high`."""
    return f"{service}-high"


READERS = {
    **dict.fromkeys(EVENT_READERS, (EVENTS,)),
    **dict.fromkeys(map(high_group, EVENT_READERS), (EVENTS_HIGH,)),
    "workflow-runs": (WORKFLOWS,),
    "workflow-jobs": JOB_QUEUES,
    "whatsapp": (WHATSAPP,),
}
"""The topics of each group. A group's name begins with its service's."""

META_SENDING, META_WEBHOOKS = "meta/sending", "meta/webhooks"
"""What a replica says it serves, besides its queues, when it has the settings for it."""


@dataclass(frozen=True, slots=True)
class Backlog:
    queue: str
    waiting: int
    oldest_age: float
    """In seconds: since the record's timestamp, or since the task fell due."""


def topic_queue(group: str, topic: str) -> str:
    return f"{group}/{topic}"


TOPIC_QUEUES = {
    topic_queue(group, topic): (group, topic)
    for group, topics in READERS.items()
    for topic in topics
}


def lane_queue(lane: str, priority: int) -> str:
    """Replicas choose among the priorities of `jobs`, so each is a queue of its own."""
    return f"{lane}:{JOB_QUEUES[priority]}" if lane == jobs.LANE else lane


def lane_of(queue: str) -> str:
    return jobs.LANE if queue.startswith(f"{jobs.LANE}:") else queue


def family(prefix: str) -> str:
    """How a replica says that it serves every lane named `PREFIX:…`."""
    return f"{prefix}:*"


def is_among(queue: str, served: Collection[str]) -> bool:
    return queue in served or family(queue.partition(":")[0]) in served
