"""Truth, equality and order, by what a value means and not by how its producer spelt it."""

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date, datetime, time
from typing import Any

from recado.messages import times
from recado.messages.lists import has_gaps, without_gaps
from recado.messages.numbers import looks_numeric, number_in, quantity_in
from recado.render.errors import RenderError
from recado.render.values import Scope, as_text, defined

_BOOLEANS = {"true": True, "false": False}
_ORDERS = {"lt": operator.lt, "lteq": operator.le, "gt": operator.gt, "gteq": operator.ge}
_NUMBERS = (int, float)
# A number or a time in text starts with one of these.
_LEADS = frozenset("0123456789-/\\ ")


def is_true(value: Any) -> bool:
    """Text such as `"0"`, `"0.00"` and `"false"` is false, and so is a time that was never set."""
    if isinstance(value, str) and (value.lower() == "false" or _is_zero(value)):
        return False
    return bool(value) and not times.is_unset(value)


def compare(scope: Scope, left: Any, *rest: Any) -> bool:
    """`a < b <= c` comes as a, "lt", b, "lteq", c, in Jinja2's names for the operators."""
    for name, right in zip(rest[::2], rest[1::2], strict=True):
        if name in _ORDERS:
            holds = _ORDERS[name](*keys_of_one_kind([left, right], scope.timezone))
        elif name in ("eq", "ne"):
            holds = equal(left, right, scope.timezone) == (name == "eq")
        else:
            holds = _contains(right, left, scope.timezone) == (name == "in")
        if not holds:
            return False
        left = right
    return True


def equal(a: Any, b: Any, zone: str) -> bool:
    if a == b:
        return True
    if isinstance(a, str) and isinstance(b, str) and not (a[:1] in _LEADS and b[:1] in _LEADS):
        return False
    if times.is_unset(a) or times.is_unset(b):
        return times.is_unset(a) and times.is_unset(b)
    if isinstance(a, bool) or isinstance(b, bool):
        return _boolean_in(a) == _boolean_in(b)
    x, y = quantity_in(a), quantity_in(b)
    if x is not None and y is not None:
        if x == y and x != x.to_integral_value() and isinstance(a, str) and isinstance(b, str):
            raise RenderError(
                "two texts differ only in trailing zeros, as 1.1 and 1.10 do: compare amounts "
                'with `| float`, and codes with a letter before each, as in "v" ~ data.version'
            )
        return x == y
    if (x is not None or y is not None) and any(map(_is_formatted, (a, b))):
        if type(a) in _NUMBERS or type(b) in _NUMBERS:
            raise _formatted_number()
        return False
    if moments := _time_keys([a, b], zone):
        return bool(moments[0] == moments[1])
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(equal(a[key], b[key], zone) for key in a)
    a, b = without_gaps(a), without_gaps(b)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple) and len(a) == len(b):
        return all(equal(x, y, zone) for x, y in zip(a, b, strict=True))
    return False


def order_keys(values: Sequence[Any], zone: str, case_sensitive: bool = True) -> Sequence[Any]:
    """What to order the values by: as numbers, as times, or else as they are."""
    if all(type(value) is int or (type(value) is float and _is_short(value)) for value in values):
        return values
    numbers = [number_in(defined(value)) for value in values]
    if all(number is not None for number in numbers):
        return numbers
    if moments := _time_keys(values, zone):
        return moments
    if any(times.is_unset(value) or value == "" for value in values) and any(
        looks_numeric(value) or times.time_in(value) for value in values
    ):
        raise RenderError(
            "an empty value has the wrong type to be ordered among numbers or times: "
            "test for it first, or give it a `default`"
        )
    if all(map(looks_numeric, values)):
        raise _formatted_number()
    if any(isinstance(value, str) and times.DAY_AND_MONTH.match(value) for value in values):
        raise RenderError("dates such as 05/12/2026 can't be ordered: put the year first")
    return values if case_sensitive else [_lower(value) for value in values]


def keys_of_one_kind(
    values: Sequence[Any], zone: str, case_sensitive: bool = True
) -> Sequence[Any]:
    """As `order_keys`, but a word such as "N/A" is neither more nor less than a number."""
    keys = order_keys(values, zone, case_sensitive)
    has_words = any(isinstance(key, str) and key[:1] not in _LEADS for key in keys)
    if has_words and any(number_in(each) is not None or times.time_in(each) for each in values):
        raise RenderError("text has the wrong type to be compared with a number or a time")
    return keys


def identity_keys(values: Sequence[Any], zone: str, case_sensitive: bool) -> Sequence[Hashable]:
    """The same key for the values that are equal."""
    has_numbers = any(type(value) in _NUMBERS for value in values)
    has_booleans = any(isinstance(value, bool) for value in values)

    def key(value: Any) -> Any:
        if times.is_unset(defined(value)):
            return None
        if has_booleans and (boolean := _boolean_in(value)) is not None:
            return boolean
        if (number := quantity_in(value)) is not None:
            return number if has_numbers or number == number.to_integral_value() else value
        if number_in(value) is None and (written := times.time_in(value)):
            return written if isinstance(written, time) else times.in_zone(written, zone)
        return value if case_sensitive else _lower(value)

    return [key(value) for value in values]


def _contains(container: Any, item: Any, zone: str) -> bool:
    if isinstance(defined(container), str):
        return defined(item) in container
    if isinstance(container, dict):
        is_key = as_text(item) in container and item is not None
        if not has_gaps(container):
            return is_key
        found = _any_equal(container.values(), item, zone)
        if is_key and not found:
            if all(isinstance(value, dict | list) for value in container.values()):
                return True  # Nobody looks for a number among objects.
            raise RenderError(
                "`in` got a map with numbers as keys, which may be a PHP list with gaps: "
                "add `.values()` for the list, or `.keys()`"
            )
        return found
    return _any_equal(container, item, zone)


def _any_equal(values: Iterable[Any], item: Any, zone: str) -> bool:
    values = list(values)
    return item in values or any(equal(item, value, zone) for value in values)


def _time_keys(values: Sequence[Any], zone: str) -> Sequence[Any] | None:
    """None unless all are times, and of a kind that can be compared."""
    if all(number_in(value) is not None for value in values):
        return None
    written = [times.time_in(value) for value in values]
    if all(isinstance(each, time) for each in written):
        return written
    dated = [each for each in written if isinstance(each, date)]
    if len(dated) < len(values):
        return None
    days = {each for each in dated if not isinstance(each, datetime)}
    for value, each in zip(values, dated, strict=True):
        day = date(each.year, each.month, each.day)
        if day in days and times.may_be_a_day(value) and times.in_zone(day, zone) != each:
            raise RenderError(times.day_or_instant("a comparison with a date"))
    return [times.in_zone(each, zone) for each in dated]


def _boolean_in(value: Any) -> bool | None:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.lower() in _BOOLEANS:
        return _BOOLEANS[value.lower()]
    number = quantity_in(value)
    return number == 1 if number in (0, 1) else None


def _is_short(number: float) -> bool:
    """Too few digits to hold a float's noise."""
    return round(number, 4) == number


def _is_zero(text: str) -> bool:
    if "0" not in text[:6]:
        return False
    return quantity_in(text) == 0 or (_is_formatted(text) and set(text).isdisjoint("123456789"))


def _is_formatted(value: Any) -> bool:
    return looks_numeric(value) and number_in(value) is None


def _formatted_number() -> RenderError:
    return RenderError(
        'a number with grouping, a decimal comma or a unit can\'t be compared: send "1499.50"'
    )


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _test(name: str) -> Callable[..., bool]:
    return lambda scope, value, other: compare(scope, value, name, other)


TESTS: dict[str, Callable[..., bool]] = {
    **{
        spelling: _test(name)
        for name, spellings in {
            "eq": "== eq equalto",
            "ne": "!= ne",
            "lt": "< lt lessthan",
            "lteq": "<= le",
            "gt": "> gt greaterthan",
            "gteq": ">= ge",
            "in": "in",
        }.items()
        for spelling in spellings.split()
    },
    "true": lambda scope, value: _boolean_in(value) is True,
    "false": lambda scope, value: _boolean_in(value) is False,
    "none": lambda scope, value: times.is_unset(value),
}
"""In place of Jinja2's tests of these names. They take the scope before the value."""
