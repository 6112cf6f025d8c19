"""Lengths of time, as people type them."""

import re
from datetime import timedelta

from recado.messages.text import BadInput

MAX_DURATION = timedelta(days=3650)

_SECONDS = {
    spelling: seconds
    for spellings, seconds in {
        "ms millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86_400,
        "w week weeks": 604_800,
    }.items()
    for spelling in spellings.split()
}
_TERM = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*([a-zA-Z]+)[\s,]*")
_NOT_A_DURATION = "a duration is a number and a unit, such as 90s, 5m, 1h30m or 2 days"


def parse_duration(text: str) -> timedelta:
    """Read `90s`, `5m`, `1h30m` or `2 days`. A day is always 24 hours."""
    text = text.strip()
    if not 0 < len(text) <= 100 or _TERM.sub("", text):
        raise BadInput(_NOT_A_DURATION)
    seconds = 0.0
    for amount, unit in _TERM.findall(text):
        if unit == "M":
            raise BadInput("`M` could be minutes or months: write `m` for minutes, or use days")
        if unit.lower() not in _SECONDS:
            raise BadInput(_NOT_A_DURATION)
        seconds += float(amount) * _SECONDS[unit.lower()]
    if seconds > MAX_DURATION.total_seconds():
        raise BadInput(f"a duration can be at most {MAX_DURATION.days} days")
    return timedelta(seconds=seconds)


def length_in_words(length: timedelta) -> str:
    seconds = round(length.total_seconds())
    units = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
    unit = next(unit for unit, size in units.items() if seconds % size == 0)
    count = seconds // units[unit]
    return f"{count} {unit}{'' if count == 1 else 's'}"
