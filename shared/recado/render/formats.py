"""Dates, times, money and numbers in the reader's locale and time zone. Null stays null."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from babel import dates, numbers

from recado.messages import times
from recado.messages.numbers import read_number
from recado.render.errors import RenderError
from recado.render.locales import known_locale, known_timezone
from recado.render.values import Scope, defined

STYLES = ("short", "medium", "long", "full")

_MAX_LENGTH = 100
_MOST_DECIMALS = 20
_MOST_DIGITS = 30
_NONE = timedelta(0)


def format_date(
    scope: Scope, value: Any, format: str = "medium", timezone: str | None = None
) -> str | None:
    return _when("date", scope, value, format, timezone)


def format_time(
    scope: Scope, value: Any, format: str = "short", timezone: str | None = None
) -> str | None:
    return _when("time", scope, value, format, timezone)


def format_datetime(
    scope: Scope, value: Any, format: str | None = None, timezone: str | None = None
) -> str | None:
    return _when("datetime", scope, value, format, timezone)


def format_money(scope: Scope, value: Any, currency: str) -> str | None:
    if value is None or value == "":
        return None
    if not isinstance(currency, str) or len(currency) != 3:
        raise _not_a_currency()
    return _money(_amount("money", value), currency.upper(), scope.locale)


def format_number(scope: Scope, value: Any, decimals: int | None = None) -> str | None:
    if value is None or value == "":
        return None
    if decimals is not None and (type(decimals) is not int or not 0 <= decimals <= _MOST_DECIMALS):
        raise RenderError(f"`number` takes a count of decimals from 0 to {_MOST_DECIMALS}")
    return _number(_amount("number", value), decimals, scope.locale)


def as_day(scope: Scope, value: Any) -> str | None:
    """The day as it is written, whatever time and offset come with it."""
    if (written := _written("as_day", value)) is None:
        return None
    assert isinstance(written, date)
    return date.isoformat(written)


def as_instant(scope: Scope, value: Any) -> str | None:
    """The instant in UTC, spelt so that it is never taken for a day."""
    if (written := _written("as_instant", value)) is None:
        return None
    assert isinstance(written, date)
    return times.in_zone(written, scope.timezone).isoformat()


def known_instant(scope: Scope, value: Any) -> Any:
    """For a value whose time of day the definition shows or uses, so that it can't be a day."""
    return as_instant(scope, value) if times.may_be_a_day(value) else value


def shows_time(kind: str, pattern: str | None) -> bool:
    """Whether the filter prints a time of day."""
    if pattern is None or pattern in STYLES:
        return kind != "date"
    return any(letter in field for field in pattern.split("'")[::2] for letter in "HhKk")


def _written(kind: str, value: Any) -> times.Written | None:
    written = None if defined(value) == "" else times.parse_time(value, f"`{kind}`")
    if kind == "time" and type(written) is date:
        raise RenderError("`time` needs a time of day, and got a date alone")
    if kind != "time" and isinstance(written, time):
        raise RenderError(f"`{kind}` needs a date, and got a time of day alone")
    return written


def _when(kind: str, scope: Scope, value: Any, pattern: str | None, zone: str | None) -> str | None:
    if pattern is not None and len(pattern) > _MAX_LENGTH:
        raise RenderError(f"the pattern of `{kind}` is over {_MAX_LENGTH} characters")
    if (written := _written(kind, value)) is None:
        return None
    doubtful = times.may_be_a_day(value) and not shows_time(kind, pattern)
    return _formatted(kind, written, doubtful, pattern, scope.locale, zone or scope.timezone)


@lru_cache(maxsize=8192)
def _formatted(
    kind: str, written: times.Written, doubtful: bool, pattern: str | None, locale: str, zone: str
) -> str:
    moment = _local(kind, written, zone)
    if doubtful and isinstance(moment, datetime) and (moment.utcoffset() or _NONE) < _NONE:
        raise RenderError(times.day_or_instant(f"`{kind}`"))
    if kind == "date" and isinstance(moment, datetime) and _shows_only_the_day(pattern):
        # Babel is slow, and many instants fall on one day.
        return _formatted(kind, moment.date(), False, pattern, locale, zone)
    locale = _locale(locale)
    if pattern is not None and pattern not in STYLES:
        if isinstance(moment, date) and not isinstance(moment, datetime):
            moment = datetime.combine(moment, time(), UTC)
        return dates.parse_pattern(pattern).apply(moment, locale)
    if isinstance(moment, time):
        return dates.format_time(moment, pattern or "short", locale=locale)
    if kind == "date" or not isinstance(moment, datetime):
        return dates.format_date(moment, pattern or "medium", locale)
    clock = dates.format_time(moment, pattern or "short", moment.tzinfo, locale)
    if kind == "time":
        return clock
    day = dates.format_date(moment, pattern or "medium", locale)
    joined = str(dates.get_datetime_format(pattern or "medium", locale))  # type: ignore[arg-type]
    return joined.replace("'", "").format(clock, day)


@lru_cache(maxsize=256)
def _shows_only_the_day(pattern: str | None) -> bool:
    if pattern is None or pattern in STYLES:
        return True
    fields = (token[0] for kind, token in dates.tokenize_pattern(pattern) if kind == "field")
    return all(field in "GyYuQqMLwWdDFEec" for field in fields)


def _local(kind: str, written: times.Written, zone_name: str) -> times.Written:
    known = known_timezone(zone_name)
    if known is None:
        raise RenderError(f"`{kind}` needs a time zone such as America/Mexico_City")
    if not isinstance(written, datetime):
        return written
    # With no offset there is nothing to convert from, so it is shown as written. Nor is the last
    # day of 9999, which stands for "never" and has no next day to fall on.
    if written.tzinfo is None or written.date() == date.max:
        return written.replace(tzinfo=ZoneInfo(known))
    return written.astimezone(ZoneInfo(known))


def _amount(name: str, value: Any) -> Decimal:
    amount = read_number(defined(value), f"`{name}`")
    if amount.adjusted() >= _MOST_DIGITS:
        raise RenderError(f"`{name}` needs a number of at most {_MOST_DIGITS} digits")
    return amount


@lru_cache(maxsize=4096)
def _money(amount: Decimal, currency: str, locale: str) -> str:
    if not numbers.is_currency(currency):
        raise _not_a_currency()
    return _rounded(amount, lambda n: numbers.format_currency(n, currency, locale=_locale(locale)))


@lru_cache(maxsize=4096)
def _number(amount: Decimal, decimals: int | None, locale: str) -> str:
    pattern = None if decimals is None else f"#,##0.{'0' * decimals}".rstrip(".")
    return _rounded(amount, lambda n: numbers.format_decimal(n, pattern, _locale(locale)))


def _rounded(number: Decimal, show: Callable[[Decimal], str]) -> str:
    """Halves go away from zero, and what rounds to zero has no sign."""
    zero = Decimal(0)
    with localcontext(prec=64, rounding=ROUND_HALF_UP):
        return show(zero if number.is_signed() and show(abs(number)) == show(zero) else number)


def _locale(text: str) -> str:
    if locale := known_locale(text):
        return locale
    raise RenderError("the locale is unknown: it should look like es-MX")


def _not_a_currency() -> RenderError:
    return RenderError("`money` needs a currency code such as MXN or BRL")
