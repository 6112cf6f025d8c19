"""Filters over lists. They take PHP's lists with gaps, and compare as the operators do."""

from collections.abc import Callable, Hashable, Iterable
from functools import wraps
from typing import Any, NamedTuple

from jinja2.filters import FILTERS

from recado.messages.lists import without_gaps
from recado.messages.numbers import read_number
from recado.render.comparisons import identity_keys, keys_of_one_kind, order_keys
from recado.render.values import Scope, defined, item_of, missing

Filter = Callable[..., Any]
Attribute = str | int | None

_STOCK: dict[str, Filter] = FILTERS


class Group(NamedTuple):
    grouper: Any
    list: list[Any]


def _sort(
    scope: Scope,
    value: Any,
    reverse: bool = False,
    case_sensitive: bool = False,
    attribute: Attribute = None,
) -> list[Any]:
    items = list(without_gaps(value))
    attributes = attribute.split(",") if isinstance(attribute, str) else [attribute]
    columns = [order_keys(_read(items, a), scope.timezone, case_sensitive) for a in attributes]
    keys = list(zip(*columns, strict=True))
    return [items[n] for n in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)]


def _dictsort(
    scope: Scope, value: Any, case_sensitive: bool = False, by: str = "key", reverse: bool = False
) -> list[Any]:
    pairs = list(as_map(value).items())
    return _sort(scope, pairs, reverse, case_sensitive, ("key", "value").index(by))


def _extreme(pick: Filter) -> Filter:
    def filter(
        scope: Scope, value: Any, case_sensitive: bool = False, attribute: Attribute = None
    ) -> Any:
        if not (items := list(without_gaps(value))):
            return missing(f"`{pick.__name__}` got an empty list")
        keys = keys_of_one_kind(_read(items, attribute), scope.timezone, case_sensitive)
        return items[pick(range(len(items)), key=keys.__getitem__)]

    return filter


def _unique(
    scope: Scope, value: Any, case_sensitive: bool = False, attribute: Attribute = None
) -> list[Any]:
    return [group.list[0] for group in _groups(scope, value, attribute, None, case_sensitive)]


def _groupby(
    scope: Scope,
    value: Any,
    attribute: str | int,
    default: Any = None,
    case_sensitive: bool = False,
) -> list[Group]:
    groups = _groups(scope, value, attribute, default, case_sensitive)
    return _sort(scope, groups, False, case_sensitive, "grouper")


def _groups(
    scope: Scope, value: Any, attribute: Attribute, default: Any, case_sensitive: bool
) -> list[Group]:
    items = list(without_gaps(value))
    values = _read(items, attribute, default)
    keys = identity_keys(values, scope.timezone, case_sensitive)
    groups: dict[Hashable, Group] = {}
    for item, grouper, key in zip(items, values, keys, strict=True):
        groups.setdefault(key, Group(grouper, [])).list.append(item)
    return list(groups.values())


def _sum(scope: Scope, value: Any, attribute: Attribute = None, start: Any = 0) -> Any:
    values = _read(without_gaps(value), attribute)
    if isinstance(start, list):
        return [*start, *(item for each in values for item in without_gaps(each))]
    if all(isinstance(each, int) for each in (start, *values)):
        return sum(values, start)
    total = sum(read_number(defined(each), "`sum`") for each in (start, *values))
    return int(total) if total == int(total) else float(total)


def _read(items: Iterable[Any], attribute: Attribute, default: Any = None) -> list[Any]:
    if attribute is None:
        return list(items)
    keys = [int(key) if key.isdecimal() else key for key in str(attribute).strip().split(".")]
    return [item_of(item, keys, default) for item in items]


def as_map(value: Any) -> Any:
    """PHP writes an empty map as a list."""
    return {} if isinstance(value, list) and not value else value


def _stock(name: str, convert: Filter) -> Filter:
    function = _STOCK[name]
    position = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def filter(*args: Any, **kwargs: Any) -> Any:
        return function(*args[:position], convert(args[position]), *args[position + 1 :], **kwargs)

    return filter


def _by_truth(name: str, position: int) -> Filter:
    """With no test named, Jinja2 would go by Python's idea of truth."""
    function = _stock(name, without_gaps)

    @wraps(function)
    def filter(context: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
        test = ["<true>"] if len(args) == position else []
        return function(context, value, *args, *test, **kwargs)

    return filter


WITH_SCOPE: dict[str, Filter] = {
    "dictsort": _dictsort,
    "groupby": _groupby,
    "max": _extreme(max),
    "min": _extreme(min),
    "sort": _sort,
    "sum": _sum,
    "unique": _unique,
}
"""These take the scope before the value."""

OF_JINJA: dict[str, Filter] = {
    **{name: _stock(name, without_gaps) for name in ("batch", "first", "last", "list", "map")},
    **{name: _by_truth(name, 0) for name in ("select", "reject")},
    **{name: _by_truth(name, 1) for name in ("selectattr", "rejectattr")},
    "items": _stock("items", as_map),
    "reverse": _stock("reverse", without_gaps),
}
"""Jinja2's own, which only its runtime can call."""
