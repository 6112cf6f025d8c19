"""A flow's `notify` steps that share large data. They reach the notifier as tasks, not by Kafka.

The data is in a parcel, as an event that has no id: a release that doesn't know headings fails
such work, and can't send it wrong. Each task has the rest of its own event, as its heading.
"""

from collections.abc import Mapping
from typing import Any

from recado.rules.secret_copies import mark_shared

LANE = "flow-notifications"
HEADING = "heading"


def joined(shared: dict[str, Any], payload: dict[str, Any]) -> dict[str, Any]:
    """A task's whole payload."""
    if HEADING not in payload:
        return shared | payload
    mark_shared(shared["event"])
    return shared | payload | {"event": shared["event"] | payload[HEADING]}


def request_in(payload: Mapping[str, Any]) -> dict[str, Any]:
    """From a whole payload in `LANE`, the event that the step would have published."""
    event: dict[str, Any] = payload["event"]
    return event | {"data": payload["asked"] | {"data": event["data"]}}
