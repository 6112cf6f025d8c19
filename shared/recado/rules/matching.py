"""Match keys. An event answers a wait, or cancels a run, when both arrive at the same key."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from recado.messages.ids import derive
from recado.messages.numbers import float_text, without_zero_decimals
from recado.messages.times import in_zone, time_in
from recado.rules.conversations import afterthought_in

CLOCK_SKEW = timedelta(seconds=5)
"""How long before its trigger an answer may seem to be, since producers' clocks differ."""

_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Shape(NamedTuple):
    """What a wait looks at: a type of event, and its fields by dotted path, in sorted order."""

    type: str
    paths: tuple[str, ...]


def counting_from(trigger_time: datetime) -> datetime:
    """The earliest time that an answer may have. Nothing comes before the year 1."""
    return trigger_time - CLOCK_SKEW if trigger_time.year > 1 else trigger_time


def match_key(shape: Shape, values: Sequence[Any]) -> str | None:
    """None if a value is null, a list or a map: those match nothing. `42` matches `"42"`."""
    spellings = [_spelling(value) for value in values]
    return None if None in spellings else derive(shape.type, *shape.paths, *spellings)


def match_keys(shape: Shape, values: Sequence[Any]) -> list[str]:
    """The key of the values as written and, where that differs, of their common spelling.

    Both sides of a match have both, so `"42.0"` meets `42` and no stored key has to change.
    """
    if (key := match_key(shape, values)) is None:
        return []
    common = [_common_spelling(value) for value in values]
    is_plain = common == [_spelling(value) for value in values]
    return [key] if is_plain else [key, derive(shape.type, *shape.paths, *common)]


def keys_in(event: dict[str, Any], shape: Shape) -> list[str]:
    """The keys of an event in its structured form.

    A reaction, an edit or a deletion has them only for a shape that looks at its type.
    """
    if afterthought_in(event.get("source"), event.get("data")) and "data.type" not in shape.paths:
        return []
    return match_keys(shape, [_at(event, path) for path in shape.paths])


def _common_spelling(value: Any) -> str | None:
    if isinstance(value, float) and not value.is_integer():
        # As an amount is written in text. Text keeps its zeros, since 1.1 and 1.10 may be two ids.
        whole, point, decimals = float_text(value).partition(".")
        return whole + point + decimals.ljust(2, "0") if point else whole
    if not isinstance(value, str):
        return _spelling(value)
    if value in ("True", "False") or _GUID.fullmatch(value):
        return value.lower()
    if ":" in value and isinstance(time := time_in(value), datetime) and time.tzinfo:
        return in_zone(time, "UTC").isoformat()
    return without_zero_decimals(value)


def _spelling(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, str | int | float) else None


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value
