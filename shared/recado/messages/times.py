"""The one reader of times, as PHP, .NET, Go, Java, Node and databases write them.

`name` says in an error what was being read. No error quotes the value.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from recado.messages.numbers import number_in
from recado.messages.text import BadInput

Written = datetime | date | time
"""An instant, a datetime with no offset, a day or a time of day."""

DAY_AND_MONTH = re.compile(r"[0-9]{1,2}([/.-])[0-9]{1,2}\1[0-9]{4}\b|[0-9]{1,2}/[0-9]{1,2}/[0-9]")

_ANY_TIME = "a time such as 2026-12-05T18:00:00Z, or a date"
_MAX_LENGTH = 100
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?")
_ISO = re.compile(
    r"(?P<day>[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}|(19|20)[0-9]{6})"
    r"([T ](?P<clock>[0-9]{2}(:?[0-9]{2}(:?[0-9]{2}([.,][0-9]+)?)?)?)"
    r"( ?(?P<utc>Z|UTC|GMT)| ?(?P<offset>[-+][0-9]{2}(:?[0-9]{2}){0,2})( [-+A-Z0-9]{3,5})?)?"
    r"(\[(?P<zone>[^\]]+)\])?)?",
    re.IGNORECASE,
)
# The commonest spelling, which Python reads as it stands.
_RFC_3339 = re.compile(r"[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[-+]\d\d:\d\d)", re.A)
_DOT_NET = re.compile(r"\\?/Date\((-?[0-9]+)([-+][0-9]{4})?\)\\?/")
# MySQL's zero date, what PHP makes of it, and the year 1 of Go and .NET.
_UNSET = re.compile(
    r"(0000-00-00|-0+1-11-(29|30)|0001-01-01|0000-12-31)([T ][0-9][-+:.0-9A-Z ]{0,40})?"
    r"|\\?/Date\(-621355[0-9]{8}([-+][0-9]{4})?\)\\?/"
)
_MIDNIGHT_UTC = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T00:00:00(\.0+)?Z", re.IGNORECASE)
_COMPACT = re.compile(r"(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]([0-2][0-9]([0-5][0-9]){1,2})?")

# From, up to, and how many make a second. The ranges lie apart, so the size tells the unit.
_UNIX_UNITS = (
    (10**8, 10**10, 1),
    (253_370_764_800, 253_402_300_800, 1),  # The year 9999, which stands for "never".
    (253_370_764_800_000, 253_402_300_800_000, 10**3),
    (10**11, 10**13, 10**3),
    (10**14, 10**16, 10**6),
    (10**18, 5 * 10**18, 10**9),
)
_SECONDS_AND_NANOS = (("seconds", "nanos"), ("_seconds", "_nanoseconds"), ("epochSecond", "nano"))


class _LooksLike(Exception):
    """Not a time, and the message says what it probably is."""


def parse_time(value: Any, name: str, wanted: str = _ANY_TIME) -> Written | None:
    """What the value says, and no more. None for null and for a time that was never set."""
    try:
        if type(value) is str and _RFC_3339.fullmatch(value):
            return datetime.fromisoformat(value)
        return _parse(value)
    except _LooksLike as form:
        cause = f"; this looks like {form}"
    except (ValueError, OverflowError):
        cause = ""
    raise BadInput(f"{name} needs {wanted}{cause}")


def time_in(value: Any) -> Written | None:
    """As `parse_time`, but None for what is no time."""
    try:
        return _parse(value)
    except (_LooksLike, ValueError, OverflowError):
        return None


def read_instant(value: Any, name: str, zone: str) -> datetime | None:
    """A time with no offset is in `zone`, and a day is its start there."""
    written = parse_time(value, name)
    if isinstance(written, time):
        raise BadInput(f"{name} needs a date as well as a time of day")
    return None if written is None else in_zone(written, zone)


def in_zone(written: date, zone: str) -> datetime:
    """The instant in UTC, unless it is so near the calendar's end that UTC can't hold it."""
    moment = written if isinstance(written, datetime) else datetime.combine(written, time())
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=ZoneInfo(zone))
    with suppress(OverflowError):
        return moment.astimezone(UTC)
    return moment


def is_unset(value: object) -> bool:
    """True for null, and for the zero time that stands for it in Go, .NET and MySQL."""
    if isinstance(value, dict) and "timezone_type" in value:
        value = value.get("date")
    return value is None or (isinstance(value, str) and bool(_UNSET.fullmatch(value)))


def may_be_a_day(value: object) -> bool:
    """True for midnight in UTC, spelt as Laravel, Node and Go write a day that has no time."""
    if isinstance(value, dict) and value.get("timezone") == "UTC":
        value = f"{value.get('date')}Z".replace(" ", "T")
    return (
        isinstance(value, str)
        and "00:00:00" in value
        and bool(_MIDNIGHT_UTC.fullmatch(value.strip()))
    )


def is_date_cast(value: object) -> bool:
    """True for that midnight exactly as Laravel writes it."""
    return isinstance(value, str) and value.strip().upper().endswith("T00:00:00.000000Z")


def day_or_instant(name: str) -> str:
    """The error for such a midnight, where it matters which it is."""
    return (
        f"{name} got midnight in UTC, which may be a day (as from Laravel's `date` cast) or an "
        "instant on the evening before: add `| as_day` or `| as_instant` to the value"
    )


def _parse(value: Any) -> Written | None:
    if isinstance(value, str) and len(value) <= _MAX_LENGTH:
        return _from_text(value.strip())
    if is_unset(value):
        return None
    if isinstance(value, dict):
        return _from_object(value)
    if isinstance(value, list):
        return _from_parts(value)
    if (number := number_in(value)) is None:
        raise ValueError
    return _from_unix(number)


@lru_cache(maxsize=4096)
def _from_text(text: str) -> Written | None:
    if is_unset(text):
        return None
    if found := _ISO.fullmatch(text):
        day = found["day"].replace("/", "-")
        if not found["clock"]:
            return date.fromisoformat(day)
        offset = "Z" if found["utc"] else found["offset"] or ""
        moment = datetime.fromisoformat(f"{day}T{found['clock']}{offset}")
        return _at(moment, found["zone"]) if found["zone"] and not offset else moment
    if _CLOCK.fullmatch(text):
        return time.fromisoformat(text if text[2] == ":" else f"0{text}")
    if found := _DOT_NET.fullmatch(text):
        return _EPOCH + timedelta(milliseconds=int(found[1]))
    if (number := number_in(text)) is not None and not text.startswith("+"):
        return _from_unix(number)
    if DAY_AND_MONTH.match(text):
        raise _LooksLike("a day and a month, which could be in either order: put the year first")
    raise ValueError


def _from_unix(number: Decimal) -> datetime:
    size = abs(number)
    if _COMPACT.fullmatch(str(number.to_integral_value())):
        raise _LooksLike("a date without its dashes (yyyyMMdd): send it with them")
    for least, most, per_second in _UNIX_UNITS:
        if least <= size < most:
            return _EPOCH + timedelta(microseconds=int(number * 10**6 / per_second))
    if number in (0, -1):
        raise _LooksLike("a number that stands for no time: send null")
    if size < 100_000:
        raise _LooksLike("a count of days, as Debezium and spreadsheets write a date")
    if size < 10**8:
        raise _LooksLike("a duration or a time of day, being too small for a Unix time")
    if 10**17 <= size < 10**18:
        raise _LooksLike(".NET's ticks")
    raise _LooksLike("a number that is no Unix time in seconds, milliseconds or microseconds")


def _from_parts(parts: list[Any]) -> date:
    """Jackson's `[2026, 12, 5]` and `[2026, 12, 5, 18, 0]`, up to the nanosecond."""
    if any(type(part) is not int for part in parts) or len(parts) not in (3, 5, 6, 7):
        raise ValueError
    if parts[0] < 1000:
        raise ValueError
    year, month, day, hour, minute, second, nanos = (*parts, 0, 0, 0, 0)[:7]
    moment = datetime(year, month, day, hour, minute, second, nanos // 1000)  # noqa: DTZ001
    return moment.date() if len(parts) == 3 else moment


def _from_object(fields: dict[str, Any]) -> Written | None:
    """PHP's `DateTime`, or the seconds and nanoseconds of Protobuf, Firestore and Java."""
    text, zone = fields.get("date"), fields.get("timezone")
    if isinstance(text, str) and isinstance(zone, str) and "timezone_type" in fields:
        if zone.startswith(("+", "-")) or zone in ("Z", "UTC", "GMT"):
            return _parse(text + zone)
        return _parse(f"{text}[{zone}]")
    for seconds, nanos in _SECONDS_AND_NANOS:
        whole, part = number_in(fields.get(seconds)), number_in(fields.get(nanos, 0))
        if whole is not None and part is not None and fields.keys() <= {seconds, nanos}:
            return _from_unix(whole + part / 10**9)
    raise ValueError


def _at(moment: datetime, zone: str) -> datetime:
    # An abbreviation such as CST names several zones.
    with suppress(KeyError, ValueError, OSError):
        if "/" in zone or zone == "UTC":
            return moment.replace(tzinfo=ZoneInfo(zone))
    raise _LooksLike("a time in an unknown zone: give its UTC offset")
