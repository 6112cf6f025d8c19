"""How operators name rows: by the start of an id, by a time, and by where a page ended."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from sqlalchemy import (
    CTE,
    Column,
    ColumnElement,
    Select,
    func,
    literal,
    select,
    true,
    tuple_,
    union_all,
)

from recado.messages.events import read_time
from recado.messages.text import BadInput, storable
from recado.rules.durations import parse_duration

PER_PAGE = 50
MOST_PER_PAGE = 1000
LAST_PAGE = 1_000_000
MOMENT = "A time with its offset, or an age such as 2h."

_PREFIX = re.compile("[0-9a-f]{4,32}")
_CURSOR = re.compile(r"(-?[0-9]{1,17})_([0-9a-f]{32})")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
Now = TypeVar("Now", datetime, ColumnElement[Any])


class NotFound(BadInput):
    """The name or id stands for nothing, or for more than one thing."""


@dataclass(frozen=True, slots=True)
class Pagination:
    current_page: int
    per_page: int
    total: int
    last_page: int


def paginate(total: int, number: int, per_page: int) -> Pagination:
    """An empty list has one page."""
    return Pagination(number, per_page, total, max(1, -(-total // per_page)))


def id_range(given: str) -> dict[str, str] | None:
    """The lowest and the highest id that start so. None if no id could."""
    start = given.strip().lower().replace("-", "")
    if not _PREFIX.fullmatch(start):
        return None
    return {"low": start.ljust(32, "0"), "high": start.ljust(32, "f")}


def moment(name: str, spelling: str, now: Now) -> datetime | Now:
    """An age such as 2h, or a time."""
    try:
        return now - parse_duration(spelling)
    except BadInput:
        return read_time(spelling, f"`{name}` must be an age such as 2h or 7d, or else it")


def cursor_at(time: datetime, row_id: str) -> str:
    return f"{(time - _EPOCH) // _TICK}_{row_id.replace('-', '')}"


def past_cursor(cursor: str | None, time: Column[Any], row_id: Column[Any]) -> ColumnElement[bool]:
    """The rows after the cursor, in a list that is newest first."""
    if cursor is None:
        return true()
    try:
        if found := _CURSOR.fullmatch(cursor):
            at = _EPOCH + int(found[1]) * _TICK
            return (time <= at) & (tuple_(time, row_id) < (at, found[2]))
    except OverflowError:
        pass
    raise BadInput("`cursor` must be the one that the previous page gave")


def within(time: Column[Any], since: str | None, before: str | None) -> list[ColumnElement[bool]]:
    early = [] if since is None else [time >= moment("since", since, func.now())]
    return early if before is None else [*early, time < moment("before", before, func.now())]


def newest_by(
    rows: Select[Any],
    index: tuple[Column[Any], Column[Any], Column[Any]],
    only: Sequence[str] | None,
    most: int,
) -> Select[Any]:
    """The newest rows along an index of (group, time, id): of `only` those groups, or of all."""
    group, time, row_id = index
    if only is None:
        groups = _values_of(group)
    else:
        groups = union_all(*(select(literal(storable(o)).label("value")) for o in only)).cte()
    each = (
        rows.where(group == groups.c.value)
        .order_by(time.desc(), row_id.desc())
        .limit(most)
        .lateral()
    )
    merged = select(each).select_from(groups.join(each, true()))
    return merged.order_by(each.c[time.name].desc(), each.c[row_id.name].desc()).limit(most)


def _values_of(column: Column[Any]) -> CTE:
    """Each `value` of an index's first column, found by skipping from one to the next."""
    found = select(func.min(column).label("value")).cte("found", recursive=True)
    following = select(func.min(column)).where(column > found.c.value).scalar_subquery()
    return found.union_all(select(following).where(found.c.value.is_not(None)))
