"""The Kafka topics, before the installation's prefix."""

from typing import Literal

from recado.messages.text import BadInput

EVENTS = "events"
EVENTS_HIGH = "events-high"
"""Read ahead of `events`, by every service that reads that."""
EVENT_TOPICS = (EVENTS, EVENTS_HIGH)
WORKFLOWS = "workflows"
WHATSAPP = "whatsapp"
JOB_QUEUES = ("high", "default", "low")

ALL = (*EVENT_TOPICS, WORKFLOWS, WHATSAPP, *JOB_QUEUES)

EventPriority = Literal["normal", "high"]
PRIORITY = "recadopriority"
"""The attribute that is `high` on a run's trigger if it, or its cause, came on `events-high`."""


def events_topic(priority: EventPriority) -> str:
    if priority not in ("normal", "high"):
        raise BadInput(f"an event's priority is `normal` or `high`, not {priority!r}")
    return EVENTS_HIGH if priority == "high" else EVENTS
