"""Dates, times, money and numbers in the reader's locale and time zone. Null stays null."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from babel import dates, numbers

from recado.render.errors import RenderError
from recado.render.locales import known_locale, known_timezone
from recado.render.values import Scope

STYLES = ("short", "medium", "long", "full")

_MAX_LENGTH = 100
_MOST_DECIMALS = 20
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK = re.compile(r"\d\d:\d\d(:\d\d(\.\d+)?)?")
_AMOUNT = re.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?")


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


def _when(kind: str, scope: Scope, value: Any, pattern: str | None, zone: str | None) -> str | None:
    if value is None or value == "":
        return None
    if type(value) not in (str, int, float) or len(str(value)) > _MAX_LENGTH:
        raise _not_a_date(kind)
    if pattern is not None and len(pattern) > _MAX_LENGTH:
        raise RenderError(f"the pattern of `{kind}` is over {_MAX_LENGTH} characters")
    return _formatted(kind, value, pattern, scope.locale, zone or scope.timezone)


@lru_cache(maxsize=8192)
def _formatted(kind: str, value: str | float, pattern: str | None, locale: str, zone: str) -> str:
    locale = _locale(locale)
    moment = _moment(kind, value, zone)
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


def _moment(kind: str, value: str | float, zone_name: str) -> date | time:
    known = known_timezone(zone_name)
    if known is None:
        raise RenderError(f"`{kind}` needs a time zone such as America/Mexico_City")
    zone = ZoneInfo(known)
    with suppress(ValueError, OverflowError, OSError):
        if not isinstance(value, str):
            return datetime.fromtimestamp(value, zone)
        value = value.strip().upper()
        if kind == "time" and _CLOCK.fullmatch(value):
            return time.fromisoformat(value)
        if kind != "time" and _DAY.fullmatch(value):
            return date.fromisoformat(value)
        if _DAY.match(value) and value[10:11] in ("T", " "):
            moment = datetime.fromisoformat(value)
            # With no offset there is nothing to convert from, so it is shown as written.
            return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    raise _not_a_date(kind)


def _amount(name: str, value: Any) -> str:
    if type(value) is float:
        # A sum that should be zero can leave more decimals than any amount has.
        value = f"{Decimal(repr(round(value, _MOST_DECIMALS))):f}"
    if type(value) not in (str, int) or not _AMOUNT.fullmatch(text := str(value).strip()):
        raise RenderError(f'`{name}` needs a number, or text such as "1499.50" with no grouping')
    return text


@lru_cache(maxsize=4096)
def _money(amount: str, currency: str, locale: str) -> str:
    if not numbers.is_currency(currency):
        raise _not_a_currency()
    return _rounded(amount, lambda n: numbers.format_currency(n, currency, locale=_locale(locale)))


@lru_cache(maxsize=4096)
def _number(amount: str, decimals: int | None, locale: str) -> str:
    pattern = None if decimals is None else f"#,##0.{'0' * decimals}".rstrip(".")
    return _rounded(amount, lambda n: numbers.format_decimal(n, pattern, _locale(locale)))


def _rounded(amount: str, show: Callable[[Decimal], str]) -> str:
    """Halves go away from zero, and what rounds to zero has no sign."""
    number, zero = Decimal(amount), Decimal(0)
    with localcontext(prec=64, rounding=ROUND_HALF_UP):
        return show(zero if number.is_signed() and show(abs(number)) == show(zero) else number)


def _locale(text: str) -> str:
    if locale := known_locale(text):
        return locale
    raise RenderError("the locale is unknown: it should look like es-MX")


def _not_a_date(kind: str) -> RenderError:
    short = "18:00" if kind == "time" else "2026-12-05"
    return RenderError(f"`{kind}` needs a value written as 2026-12-05T18:00:00Z or {short}")


def _not_a_currency() -> RenderError:
    return RenderError("`money` needs a currency code such as MXN or BRL")
