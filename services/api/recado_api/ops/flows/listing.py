"""Lists of runs, paged along an index: no page counts or skips the rows before it."""

from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from pydantic import BaseModel, Field
from sqlalchemy import select

from recado.messages.text import BadInput
from recado.rules.runs import Mode, Status
from recado.store import versions
from recado.store.sql import Tx
from recado.tables.workflow import runs
from recado_api.ops.choosing import MOMENT, PER_PAGE, cursor_at, newest_by, past_cursor, within

_r = runs.c


class Summary(BaseModel):
    id: str
    flow: str
    version: int
    mode: Mode
    status: Status
    step: str | None
    reason: str | None
    event_id: str
    source: str
    parent_id: str | None
    created_at: datetime
    finished_at: datetime | None


class Filter(BaseModel, frozen=True, extra="forbid"):
    flow: str | None = None
    status: str | None = Field(default=None, description=", ".join(get_args(Status)))
    mode: str | None = Field(default=None, description=", ".join(get_args(Mode)))
    since: str | None = Field(default=None, description=MOMENT)
    before: str | None = Field(default=None, description=MOMENT)


@dataclass(frozen=True, slots=True)
class Page:
    runs: list[Summary]
    next_cursor: str | None


SUMMARIES = select(*(_r[name] for name in Summary.model_fields))


async def page(tx: Tx, which: Filter, cursor: str | None = None, per_page: int = PER_PAGE) -> Page:
    """Newest first. It has the runs of flows that are no longer defined too."""
    query = SUMMARIES.where(past_cursor(cursor, _r.created_at, _r.id))
    for name, choices in {"status": get_args(Status), "mode": get_args(Mode)}.items():
        if (value := getattr(which, name)) is not None:
            if value not in choices:
                raise BadInput(f"`{name}` is one of {', '.join(choices)}")
            query = query.where(_r[name] == value)
    query = query.where(*within(_r.created_at, which.since, which.before))
    names = None if which.flow is None else (await versions.renames(tx)).names("flow", which.flow)
    newest = newest_by(query, (_r.flow, _r.created_at, _r.id), names, per_page + 1)
    found = [Summary(**row._asdict()) for row in await tx.execute(newest)]
    shown = found[:per_page]
    more = len(found) > per_page
    return Page(shown, cursor_at(shown[-1].created_at, shown[-1].id) if more else None)
