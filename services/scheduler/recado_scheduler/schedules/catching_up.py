"""Which of a schedule's instants fire, and which are missed, when it has fallen behind."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from recado.rules.calendar import Calendar, CatchUp, next_after

HICCUP = timedelta(seconds=10)
"""A schedule that is no further behind than this has missed nothing."""
ON_TIME = timedelta(minutes=1)
"""How late an instant may still fire under `skip`."""
MOST_FIRED = 200
MOST_SKIPPED = 5000


@dataclass(frozen=True, slots=True)
class Due:
    missed: list[datetime]
    to_fire: list[datetime]
    next_at: datetime | None
    """Already past where one chunk wasn't enough to catch up."""


def due(calendar: Calendar, first: datetime, now: datetime, catch_up: CatchUp) -> Due:
    """What becomes of the instants from `first` to `now`, or of a bounded chunk of them."""
    instants: list[datetime] = []
    upcoming: datetime | None = first.astimezone(UTC)
    most = MOST_FIRED if catch_up == "all" else MOST_SKIPPED
    # A chunk never ends so near the present that the rest would pass for a hiccup.
    while upcoming and upcoming <= now and (len(instants) < most or now - upcoming <= ON_TIME):
        instants.append(upcoming)
        upcoming = next_after(calendar, upcoming)
    if catch_up == "all" or now - first <= HICCUP:
        return Due([], instants, upcoming)
    if (upcoming and upcoming <= now) or (catch_up == "skip" and now - instants[-1] > ON_TIME):
        return Due(instants, [], upcoming)
    return Due(instants[:-1], instants[-1:], upcoming)
