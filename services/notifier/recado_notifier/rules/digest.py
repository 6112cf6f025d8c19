"""Many events, one message."""

from dataclasses import dataclass
from datetime import datetime

from recado.messages.events import Event


@dataclass(frozen=True, slots=True)
class Window:
    """The digest that one recipient's events under one key are joining."""

    id: str
    closes_at: datetime


def joined(current: Window | None, new: Window, now: datetime) -> Window:
    """A window that is past its end takes no more, even if its message is yet to go."""
    return current if current and current.closes_at > now else new


def destination(newest: Event, count: int) -> str:
    """For the trace of each event in the digest."""
    events = f"{count:,} event{'' if count == 1 else 's'}"
    return f"into one message for {events}, whose deliveries are under event {newest.id}"
