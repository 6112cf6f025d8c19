"""The event history, as a timeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from recado.messages.text import BadInput, storable
from recado.rules.secrets import mask_copies, secrets_in
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado.tables.workflow import events
from recado_api.ops.choosing import PER_PAGE, cursor_at, newest_by, past_cursor, within
from recado_api.ops.masking import listed_secrets, masked

_MOST_FIELDS = 10
_e = events.c


@dataclass(frozen=True, slots=True)
class Filter:
    type: str | None = None
    subject: str | None = None
    since: str | None = None
    before: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """By path, such as `data.project.id`. `42` matches the number and the text."""


@dataclass(frozen=True, slots=True)
class Page:
    events: list[dict[str, Any]]
    next_cursor: str | None


async def page(
    tx: Tx, catalog: Catalog, which: Filter, cursor: str | None = None, per_page: int = PER_PAGE
) -> Page:
    """Newest first, by the events' own time. Filters see only masked values."""
    query = select(_e.key, _e.time, _e.body, _e.clear).where(past_cursor(cursor, _e.time, _e.key))
    for path, value in _wanted(which).items():
        query = query.where(_e.body[path].as_string() == storable(value))
    query = query.where(*within(_e.time, which.since, which.before))
    types = None if which.type is None else [which.type]
    newest = newest_by(query, (_e.type, _e.time, _e.key), types, per_page + 1)
    rows = (await tx.execute(newest)).all()
    listed = await listed_secrets(tx, catalog)
    shown = rows[:per_page]
    return Page(
        [mask_copies(masked(row.body, listed), secrets_in(row.clear, listed)) for row in shown],
        cursor_at(shown[-1].time, shown[-1].key) if len(rows) > per_page else None,
    )


def _wanted(which: Filter) -> dict[tuple[str, ...], str]:
    if len(which.fields) > _MOST_FIELDS:
        raise BadInput(f"filter on at most {_MOST_FIELDS} fields")
    wanted: dict[tuple[str, ...], str] = {}
    for name, value in which.fields.items():
        path = tuple(name.split("."))
        plain = all(key.replace("-", "_").replace("_", "x").isalnum() for key in path)
        if path[0] != "data" or len(path) < 2 or not plain:
            raise BadInput(f"`{name[:80]}` is no filter: name a field like data.project.id")
        wanted[path] = value
    return wanted if which.subject is None else wanted | {("subject",): which.subject}
