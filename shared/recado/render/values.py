"""The values that templates read, and how they are printed."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, MappingView, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from jinja2 import StrictUndefined, Undefined
from jinja2.runtime import LoopContext
from jinja2.utils import Namespace

from recado.messages.lists import has_gaps
from recado.messages.numbers import float_text
from recado.render.errors import RenderError

MAX_OUTPUT = 1_000_000

_SCALARS = frozenset({str, int, bool, type(None)})
_ABSENT = StrictUndefined()


@dataclass(slots=True)
class Scope:
    """What a template sees, and whose language and clock it speaks in."""

    names: dict[str, Any]
    locale: str
    timezone: str


class Printed(str):
    """What came out of a `{{ … }}`: data, never to be read as markup."""

    __slots__ = ()

    def __str__(self) -> str:
        # Jinja2 calls str() on all that it outputs, which would otherwise shed the class.
        return self


class Encoded(Printed):
    """Already percent-encoded."""

    __slots__ = ()


class BaseUrl(Printed):
    """The project's own `app.frontend_url`."""

    __slots__ = ()


def child(value: Any, key: Any) -> Any:
    """A map's key or a list's item, never a method; an `Undefined` if there is none."""
    if type(key) is float and key.is_integer():
        key = int(key)
    if isinstance(value, Mapping):
        if type(key) is int and key < 0 and has_gaps(value):
            return child(list(value.values()), key)
        # JSON has only text keys, so `names[42]` can only mean "42".
        found = value.get(key, _ABSENT)
        return value.get(str(key), _ABSENT) if found is _ABSENT and type(key) is int else found
    if type(key) is str and isinstance(value, list) and has_gaps({key: None}):
        key = int(key)
    if type(key) is int and isinstance(value, list | tuple | str | range):
        return value[key] if -len(value) <= key < len(value) else _ABSENT
    is_public = type(key) is str and not key.startswith("_")
    if is_public and isinstance(value, LoopContext | Namespace):
        return getattr(value, key, _ABSENT)
    if is_public and key in getattr(type(value), "_fields", ()):  # A group of `groupby`.
        return getattr(value, key)
    return _ABSENT


def follow(value: Any, keys: Sequence[Any], path: str, required: bool) -> Any:
    """The value at the end of the keys. `path` is how the template spells them."""
    holder = None
    for key in keys:
        if value is not _ABSENT:
            holder = value
            value = value[key] if type(value) is dict and key in value else child(value, key)
    if not isinstance(value, Undefined):
        return value
    message = f"`{path}` is undefined"
    if not required:
        return missing(message)
    if holder and has_gaps(holder):
        message += " (if it reads a PHP list with gaps, `| list` numbers the items from 0)"
    raise RenderError(message)


def item_of(item: Any, keys: Sequence[Any], default: Any = None) -> Any:
    """What filters such as `sort(attribute=…)` read in each item of a list."""
    for key in keys:
        if isinstance(item := child(item, key), Undefined):
            message = f"`{key}` is undefined in an item of a list"
            return missing(message) if default is None else default
    return item


def missing(message: str) -> Undefined:
    """A value that only `default` and `is defined` can use; all else raises the message."""
    return StrictUndefined(hint=message, exc=RenderError)  # type: ignore[arg-type]


def defined(value: Any) -> Any:
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    return value


def plain(value: Any) -> Any:
    """The value as JSON data, sharing no list or map with the original."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, dict):
        return {as_text(k): v if type(v) in _SCALARS else plain(v) for k, v in value.items()}
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise RenderError("a calculation gave a number that is too large")
        return value
    if isinstance(value, list | tuple | range | MappingView | Iterator) and not isinstance(
        value, LoopContext
    ):
        return [plain(item) for item in value]  # type: ignore[union-attr]
    defined(value)
    raise RenderError("the result is not text, a number, a list or a map")


def as_text(value: Any) -> str:
    """Null is nothing, 1042.0 is 1042, and booleans, lists and maps are spelt as in JSON."""
    if type(value) is str:
        return value
    if type(value) is int:
        return str(value)
    if value is None:
        return ""
    value = plain(value)
    if type(value) is float:
        return float_text(value)
    return value if type(value) is str else json.dumps(value, ensure_ascii=False)


def printed(value: Any) -> Printed:
    return value if type(value) is Encoded else Printed(as_text(value))


def bounded(pieces: Iterable[str]) -> list[str]:
    """The pieces, given up on as soon as they pass the limit."""
    taken, size = [], 0
    for piece in pieces:
        size += len(piece)
        if size > MAX_OUTPUT:
            too_long()
        taken.append(piece)
    return taken


def too_long() -> NoReturn:
    raise RenderError(f"the output is over the limit of {MAX_OUTPUT:,} characters")
