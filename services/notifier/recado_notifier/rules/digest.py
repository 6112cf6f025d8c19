"""Many events, one message."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

from recado.messages.cancels import Cancellable
from recado.messages.events import Event
from recado.rules.cancels import Reasons, cancellable_in
from recado.rules.digests import DIGEST, showing


@dataclass(frozen=True, slots=True)
class Window:
    """The digest that one recipient's events under one key are joining."""

    id: str
    closes_at: datetime


class Contents(TypedDict):
    """What a closed digest shows, as its tasks keep it."""

    count: int
    events: list[dict[str, Any] | str]
    """Newest first: each event itself, or the id under which it is stored."""
    stored: dict[str, int]
    """The size of each of the latter."""


def summed_up(contents: Contents, loaded: Mapping[str, dict[str, Any]]) -> Event:
    events = [loaded[each] if isinstance(each, str) else each for each in contents["events"]]
    return showing(events, contents["count"])


def joined(current: Window | None, new: Window, now: datetime) -> Window:
    """A window that is past its end takes no more, even if its message is yet to go."""
    return current if current and current.closes_at > now else new


def destination(newest: Event, count: int) -> str:
    """For the trace of each event in the digest."""
    events = f"{count:,} event{'' if count == 1 else 's'}"
    return f"into one message for {events}, whose deliveries are under event {newest.id}"


def cancellable_of(summed_up: Event, newest_first: Sequence[Mapping[str, Any]]) -> Cancellable:
    """From its entries' payloads. The events that it only counts keep it from being cancelled."""
    digest = summed_up.attributes[DIGEST]
    shown = newest_first[: len(digest["events"])]
    ways = [[on for some in cancellable_in(entry) for on in some] for entry in shown]
    if not any(ways):
        return ()
    return [*ways, []] if digest["count"] > len(shown) else ways


def without_cancelled(event: Event, reasons: Reasons) -> Event:
    """A digest's event, less those of its events that were cancelled after it closed."""
    if not any(reasons):
        return event
    digest = event.attributes[DIGEST]
    kept = [each for each, why in zip(digest["events"][::-1], reasons, strict=False) if not why]
    return showing(kept, digest["count"] - sum(map(bool, reasons))) if kept else event
