"""Calculations, on numbers and on numbers in text. They are decimal: 0.1 + 0.2 is 0.3."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from recado.messages.lists import without_gaps
from recado.messages.numbers import looks_numeric, number_in, read_number
from recado.render.errors import RenderError
from recado.render.values import MAX_OUTPUT, defined, too_long

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}

_MAX_BITS = 4096
_MOST_DECIMALS = 20


def calculate(sign: str, left: Any, right: Any) -> Any:
    if sign == "+" and _are_joined(left, right):
        left, right = without_gaps(left), without_gaps(right)
        if len(left) + len(right) > MAX_OUTPUT:
            too_long()
        return left + right
    if sign == "*" and (_is_pattern(left) or _is_pattern(right)):
        text, count = (left, right) if _is_pattern(left) else (right, left)
        return _repeated(text, exact(count, "`*`"))
    x, y = exact(left, f"`{sign}`"), exact(right, f"`{sign}`")
    if isinstance(x, int) and isinstance(y, int):
        if sign == "*" and x.bit_length() + y.bit_length() > _MAX_BITS:
            raise OverflowError
        if sign == "**" and x.bit_length() * y > _MAX_BITS:
            raise OverflowError
    elif sign == "**":
        return float(x) ** float(y)
    return as_json_number(OPERATORS[sign](x, y))


def exact(value: Any, name: str) -> int | Fraction:
    """An int for what is written as a whole number. `name` says in an error what needs it."""
    if isinstance(value, int):
        return value
    number = read_number(defined(value), name)
    is_whole = isinstance(value, str) and number.as_tuple().exponent == 0
    return int(number) if is_whole else Fraction(number)


def as_json_number(number: float | Fraction) -> float:
    return float(number) if isinstance(number, Fraction) else number


def absolute(value: Any) -> float:
    return abs(as_json_number(exact(value, "`abs`")))


def rounded(value: Any, precision: int = 0, method: str = "common") -> float:
    """Halves go away from zero, as in PHP and on invoices."""
    if abs(precision) > _MOST_DECIMALS:
        raise RenderError(f"`round` takes at most {_MOST_DECIMALS} decimals")
    scale = Fraction(10) ** operator.index(precision)
    number = exact(value, "`round`")
    scaled = number * scale
    if method == "common":
        whole = math.floor(abs(scaled) + Fraction(1, 2)) * (-1 if number < 0 else 1)
    elif method in ("ceil", "floor"):
        whole = (math.ceil if method == "ceil" else math.floor)(scaled)
    else:
        raise RenderError("the method of `round` is common, ceil or floor")
    return int(whole / scale) if precision <= 0 or isinstance(number, int) else float(whole / scale)


def _are_joined(left: Any, right: Any) -> bool:
    """Whether `+` joins two lists or two texts, as against adding."""
    if not (isinstance(left, str) and isinstance(right, str)):
        return all(isinstance(without_gaps(each), list | tuple) for each in (left, right))
    if left.endswith((".", " ")):
        # Halfway through `major + "." + minor`, or `area + " " + number`.
        return True
    if not (looks_numeric(left) and looks_numeric(right)):
        # A `+` before digits is a phone's, but Java writes a decimal zero as 0E-8.
        return any(number_in(each) is None or each[0] == "+" for each in (left, right))
    if left.strip().isdecimal() and right.strip().isdecimal():
        raise RenderError(
            "`+` got two texts of digits, which could be added or joined: "
            "add them with `| int`, or join them with `~`"
        )
    return False


def _is_pattern(value: Any) -> bool:
    """Text that `*` repeats, as in `"★" * 5`. Empty text is an amount that is missing."""
    return isinstance(value, str) and value != "" and not any(map(str.isdigit, value))


def _repeated(text: str, count: int | Fraction) -> str:
    if count != int(count):
        raise TypeError
    if len(text) * count > MAX_OUTPUT:
        too_long()
    return text * int(count)
