"""Whether a message was cancelled: by an event, with its run, or with its fan-out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Any

from recado.messages.cancels import CANCELLABLE, Cancellable, CancelOn
from recado.messages.events import Event
from recado.rules.matching import CLOCK_SKEW, Shape, keys_in


@dataclass(frozen=True, slots=True)
class Cancel:
    """An event that some `cancel_on` listens for, under one match key."""

    key: str
    event: str
    """The event's own key."""
    event_id: str
    type: str
    time: datetime
    reason: str | None = None
    """Set where the key is the id of a run or a fan-out that was cancelled."""


Reasons = Sequence[str | None]
"""For each event that a message tells of, why it was cancelled."""


def cancels_in(event: Event, shapes: Iterable[Shape]) -> Iterator[Cancel]:
    for shape in shapes:
        for key in keys_in(event.as_json(), shape):
            yield Cancel(key, event.key, event.id, event.type, event.time)


def of_run(run_id: str, reason: str | None, now: datetime) -> Cancel:
    return Cancel(run_id, run_id, run_id, "run", now, f"its run was cancelled: {reason}")


def of_fanout(fanout_id: str, now: datetime) -> Cancel:
    return Cancel(fanout_id, fanout_id, fanout_id, "fan-out", now, "its fan-out was cancelled")


def cancellable_in(payload: Mapping[str, Any]) -> Cancellable:
    stored = payload.get("cancel_on")
    return CANCELLABLE.validate_python(stored) if stored else ()


def extended(cancellable: Cancellable, more: CancelOn) -> Cancellable:
    """With one more way to cancel a message that tells of one event."""
    return [[*(each for ways in cancellable for each in ways), more]]


def keys_of(cancellable: Cancellable) -> set[str]:
    return {key for ways in cancellable for each in ways for key in each.keys}


def reasons_for(cancellable: Cancellable, by_key: Mapping[str, Sequence[Cancel]]) -> Reasons:
    return [_reason(ways, by_key) for ways in cancellable]


def whole(reasons: Reasons) -> str | None:
    """Why the message is cancelled, which it is once all that it tells of is."""
    return reasons[0] if reasons and all(reasons) else None


def _reason(ways: Sequence[CancelOn], by_key: Mapping[str, Sequence[Cancel]]) -> str | None:
    found = (c for on in ways for key in on.keys for c in by_key.get(key, ()) if _counts(c, on))
    if (first := min(found, key=attrgetter("time"), default=None)) is None:
        return None
    return first.reason or f"cancelled by {first.type}, event {first.event_id}"


def _counts(cancel: Cancel, on: CancelOn) -> bool:
    if on.since is None:
        return True
    started = (on.since + CLOCK_SKEW, *on.triggers)
    if cancel.type in on.rivals and (cancel.time, cancel.event) < started:
        return False
    return on.since <= cancel.time and cancel.event not in on.triggers
