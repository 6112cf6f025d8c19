"""The one reader of numbers, whether they come as JSON numbers or as text."""

import math
import re
from decimal import Decimal

from recado.messages.text import BadInput

_MAX_LENGTH = 200
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
# As programs write quantities. A postal code's leading zero, a phone's `+` and the `e` of a
# hexadecimal id are left out.
_QUANTITY = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+([eE][-+]?[0-9]{1,3})?|[eE][-+][0-9]{1,3})?")
_WHOLE = re.compile(r"(-?(0|[1-9][0-9]*))\.0+")
_FORMATTED = re.compile(
    r"-?([A-Z]{0,3}[$€£]\s?)?-?([0-9]{1,3}([.,\s][0-9]{3})+|[0-9]+)([.,][0-9]+)?"
    r"(\s?[%€]|\s[A-Z]{3})?"
)


def number_in(value: object) -> Decimal | None:
    """The value of a number, or of text such as `1499.50`. None for anything else."""
    if type(value) is int:
        return Decimal(value)
    if isinstance(value, float):
        return _without_noise(value) if math.isfinite(value) else None
    if isinstance(value, str) and len(value) <= _MAX_LENGTH and _NUMBER.fullmatch(value.strip()):
        return Decimal(value)
    return None


def quantity_in(value: object) -> Decimal | None:
    """As `number_in`, but None for text that only an id would be, such as `01310` or `+5255`."""
    if isinstance(value, str) and not _QUANTITY.fullmatch(value.strip()):
        return None
    return number_in(value)


def read_number(value: object, name: str) -> Decimal:
    """`name` says in an error what needs the number. The error quotes no value."""
    if (number := number_in(value)) is not None:
        return number
    cause = ", not one with grouping, a decimal comma or a unit" if looks_numeric(value) else ""
    raise BadInput(f'{name} needs a number, or text such as "1499.50"{cause}')


def looks_numeric(value: object) -> bool:
    """True also for what was formatted for people, such as `1.499,50` or `$1,499.50`."""
    if isinstance(value, str) and len(value) <= _MAX_LENGTH:
        return bool(_FORMATTED.fullmatch(value.strip()))
    return type(value) in (int, float)


def float_text(value: float) -> str:
    """`1042` for 1042.0, and never an exponent."""
    return f"{_without_noise(value):f}"


def without_zero_decimals(text: str) -> str:
    """`1042` for `1042.0` and `1042.00`, as an id is after a spreadsheet. Other text is kept."""
    return found[1] if (found := _WHOLE.fullmatch(text)) else text


def _without_noise(value: float) -> Decimal:
    """0.30000000000000004 is 0.3. A number that really has that many digits keeps them."""
    if value.is_integer():
        return Decimal(int(Decimal(repr(value))))
    rounded = f"{value:.15g}"
    return Decimal(rounded if rounded == f"{value:.12g}" else repr(value))
