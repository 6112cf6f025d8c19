"""Every filter that a template may use."""

import json
import re
from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import quote

from jinja2 import Undefined
from jinja2.filters import FILTERS

from recado.messages.lists import without_gaps
from recado.messages.numbers import looks_numeric, number_in, read_number
from recado.messages.times import is_unset
from recado.render import arithmetic, formats, list_filters
from recado.render.comparisons import is_true
from recado.render.errors import RenderError
from recado.render.values import (
    MAX_OUTPUT,
    Encoded,
    as_text,
    bounded,
    defined,
    follow,
    plain,
    too_long,
)

Filter = Callable[..., Any]

_WIDE_FIELD = re.compile(r"%[-+ #0-9.]*(\*|[0-9]{4})")
_FIELD = re.compile(r"%[-+ #0-9]*(?:\.([0-9]+))?([a-zA-Z%])")


def default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    """Unlike Jinja2's, it replaces null too."""
    absent = isinstance(value, Undefined) or is_unset(value)
    return default_value if absent or (boolean and not is_true(value)) else value


def urlencode(value: Any) -> Encoded:
    """Unlike Jinja2's, it encodes `/`. A map becomes a query string."""
    if isinstance(value, dict):
        return Encoded("&".join(f"{urlencode(k)}={urlencode(v)}" for k, v in value.items()))
    return Encoded(quote(as_text(value), safe=""))


def replace(value: Any, old: Any, new: Any, count: int = -1) -> str:
    text, old, new = as_text(value), as_text(old), as_text(new)
    if text.count(old) * len(new) > MAX_OUTPUT:
        too_long()
    return text.replace(old, new, count)


def join(value: Any, d: str = "", attribute: str | None = None) -> str:
    items = without_gaps(value or ())
    if attribute is not None:
        items = (follow(item, attribute.split("."), attribute, True) for item in items)
    texts = bounded(map(as_text, items))
    if len(texts) * len(d) > MAX_OUTPUT:
        too_long()
    return d.join(texts)


def _format(value: Any, *args: Any) -> str:
    if _WIDE_FIELD.search(pattern := as_text(value)):
        raise RenderError("`format` takes widths of at most 999")
    fields = [field for field in _FIELD.findall(pattern) if field[1] != "%"]
    if len(fields) != len(args):
        raise RenderError("`format` needs one value for each field, such as %s or %05d")
    return pattern % tuple(_for_field(arg, *field) for arg, field in zip(args, fields, strict=True))


def _for_field(value: Any, decimals: str, kind: str) -> Any:
    if kind in "sra":
        return as_text(value)
    number = arithmetic.as_json_number(arithmetic.exact(value, "`format`"))
    return arithmetic.rounded(number, min(int(decimals or 6), 20)) if kind in "fF" else number


def _float(value: Any, default: Any = None) -> Any:
    """Unlike Jinja2's, it doesn't pass off what is no number as zero."""
    if _takes_default(value, default):
        return default
    return plain(float(value if isinstance(value, int) else read_number(value, "`float`")))


def _int(value: Any, default: Any = None) -> Any:
    if _takes_default(value, default):
        return default
    return int(value if isinstance(value, int) else read_number(value, "`int`"))


def _takes_default(value: Any, default: Any) -> bool:
    """An amount such as "1,499.50" doesn't: it is there, and the default would be another."""
    is_number = isinstance(defined(value), int) or number_in(value) is not None
    return default is not None and not is_number and not looks_numeric(value)


def _on_text(function: Filter) -> Filter:
    """Jinja2's text filters would read null as "None"."""

    @wraps(function)
    def filter(value: Any, *args: Any, **kwargs: Any) -> Any:
        return function(as_text(value), *args, **kwargs)

    return filter


def _truncate(value: Any, length: int = 255, killwords: bool = False, end: str = "…") -> Any:
    return _STOCK["truncate"](None, as_text(value), length, killwords, end, 0)


_STOCK: dict[str, Filter] = FILTERS

LOCAL: dict[str, Filter] = {
    "as_day": formats.as_day,
    "as_instant": formats.as_instant,
    "date": formats.format_date,
    "time": formats.format_time,
    "datetime": formats.format_datetime,
    "money": formats.format_money,
    "number": formats.format_number,
}
"""These take the scope before the value."""

SIMPLE: dict[str, Filter] = {
    **{
        name: _on_text(_STOCK[name])
        for name in ("capitalize", "lower", "striptags", "title", "trim", "upper", "wordcount")
    },
    **{name: _STOCK[name] for name in ("count", "length")},
    "abs": arithmetic.absolute,
    "d": default,
    "default": default,
    "float": _float,
    "format": _format,
    "int": _int,
    "join": join,
    "replace": replace,
    "round": arithmetic.rounded,
    "string": as_text,
    "tojson": lambda value: json.dumps(plain(value), ensure_ascii=False),
    "truncate": _truncate,
    "urlencode": urlencode,
}
"""Functions of the value and their arguments alone."""

ON_LISTS = (*list_filters.WITH_SCOPE, *list_filters.OF_JINJA)
