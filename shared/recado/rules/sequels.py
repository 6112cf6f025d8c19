"""What follows when a delivery gets somewhere: outcomes as events, and a look at its fallback."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict, get_args

from recado.messages.events import DEPTH, ORIGIN
from recado.messages.ids import derive
from recado.messages.topics import EVENTS
from recado.rules import outbox
from recado.rules.tasks import NewTask

Reported = Literal["delivered", "failed", "read"]
EVENT_TYPES = tuple(f"notification.{outcome}" for outcome in get_args(Reported))
SOURCE = "recado/notifications"

_WITHOUT_STATUSES = ("inbox", "mail")


class Sequel(TypedDict):
    """Stored with a delivery whose notification has `outcomes` or a fallback for its channel."""

    outcomes: list[Reported]
    """Those that are still to be published."""
    depth: int
    """How many runs in a row led to it, so that a loop through a flow ends."""
    origin: NotRequired[str]
    """The key of the event towards whose limit those runs count."""
    fallback: NotRequired[str]
    """The task that stands by."""


def reached(channel: str, state: str) -> tuple[Reported, ...]:
    """The outcomes that a state stands for. A mail is delivered once its server has taken it."""
    if state == "read":
        return ("delivered", "read")
    if state == "delivered" or (state == "sent" and channel in _WITHOUT_STATUSES):
        return ("delivered",)
    return ("failed",) if state == "failed" else ()


def follow(
    delivery: Mapping[str, Any], sequel: Sequel, now: datetime
) -> tuple[list[NewTask], Sequel]:
    """The events that the delivery's state calls for, and what then remains of its sequel."""
    due = [o for o in reached(delivery["channel"], delivery["state"]) if o in sequel["outcomes"]]
    rest = sequel.copy()
    rest["outcomes"] = [outcome for outcome in sequel["outcomes"] if outcome not in due]
    return [announcement(delivery, outcome, sequel, now) for outcome in due], rest


def settles_fallback(channel: str, state: str) -> bool:
    return bool(reached(channel, state)) or state in ("skipped", "simulated")


def announcement(
    delivery: Mapping[str, Any], outcome: Reported, sequel: Sequel, now: datetime
) -> NewTask:
    """It names the event that caused the delivery, and has none of that event's data."""
    event_id = derive(delivery["id"], outcome)
    event = {
        "specversion": "1.0",
        "id": event_id,
        "source": SOURCE,
        "type": f"notification.{outcome}",
        "subject": delivery["notification"],
        "time": now.isoformat(),
        DEPTH: sequel["depth"],
        **({ORIGIN: sequel["origin"]} if "origin" in sequel else {}),
        "data": {
            "notification": delivery["notification"],
            "channel": delivery["channel"],
            "delivery_id": delivery["id"],
            "recipient_id": delivery["recipient_id"],
            "event": {"id": delivery["event_id"], "source": delivery["source"]},
            "reason": delivery["reason"] if outcome == "failed" else None,
        },
    }
    return outbox.message(event_id, EVENTS, event, key=delivery["id"])
