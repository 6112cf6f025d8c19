"""At most so many notifications in any period: the rest are dropped, and the trace says so."""

from dataclasses import dataclass
from datetime import datetime

from recado.definitions.timing import Throttle
from recado.rules.durations import length_in_words


@dataclass(slots=True)
class Tally:
    """When one recipient was told under one key."""

    times: list[datetime]
    kept_until: datetime


def refusal(throttle: Throttle, tally: Tally, now: datetime) -> str | None:
    """Why one more can't go. If it can, it is counted."""
    recent = sorted(time for time in tally.times if time > now - throttle.per)
    if len(recent) >= throttle.limit:
        free = recent[-throttle.limit] + throttle.per
        limit = f"{throttle.limit} in {length_in_words(throttle.per)}"
        return f"the limit of {limit} is reached until {free:%Y-%m-%d %H:%M:%S} UTC"
    tally.times = [*recent, now]
    tally.kept_until = max(tally.times) + throttle.per
    return None
