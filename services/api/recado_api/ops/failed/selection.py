"""Which failures an operator means: those that a filter matches, or those named by id."""

from collections.abc import Sequence
from typing import get_args

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, and_, text, true

from recado.messages.text import BadInput, storable
from recado.rules.tasks import Kind
from recado.store.sql import Tx, over_rows
from recado.tables.common import failures
from recado_api.ops.choosing import MOMENT, id_range, within

_STARTING_WITH = text("""
    SELECT given, ARRAY(SELECT CAST(id AS text) FROM failures WHERE id BETWEEN low AND high LIMIT 2)
    FROM json_to_recordset(:rows) AS r(given text, low uuid, high uuid)
""")


class Filter(BaseModel, frozen=True, extra="forbid"):
    """Every field that is given must match. With none, the whole list does."""

    kind: str | None = None
    cause: str | None = None
    lane: str | None = None
    notification: str | None = None
    event: str | None = None
    since: str | None = Field(default=None, description=MOMENT)
    before: str | None = Field(default=None, description=MOMENT)

    @property
    def given(self) -> dict[str, str]:
        values = {name: getattr(self, name) for name in Filter.model_fields}
        return {name: storable(value) for name, value in values.items() if value is not None}

    def condition(self) -> ColumnElement[bool]:
        if self.kind not in (None, *get_args(Kind)):
            raise BadInput(f"`kind` is one of {', '.join(get_args(Kind))}")
        exact = self.given
        period = within(failures.c.failed_at, exact.pop("since", None), exact.pop("before", None))
        return and_(true(), *period, *(_matches(name, value) for name, value in exact.items()))


def _matches(name: str, value: str) -> ColumnElement[bool]:
    columns = failures.c
    if name == "notification":
        noted: ColumnElement[str] = columns.about["notification"].as_string()
        return noted == value
    return columns["event_id" if name == "event" else name] == value


async def resolve(tx: Tx, given: Sequence[str]) -> tuple[list[str], list[str]]:
    """The failures that ids or their unique starts name, and a sentence for each that doesn't."""
    bounds = {storable(each): id_range(each) for each in given}
    ranges = [{"given": each, **its} for each, its in bounds.items() if its]
    matches = {row[0]: row[1] for row in await over_rows(tx, _STARTING_WITH, ranges)}
    ids, errors = set(), []
    for each in bounds:
        match matches.get(each):
            case [only]:
                ids.add(only)
            case None:
                errors.append(f"`{each[:40]}` is not a failure's id, or its first 4 or more digits")
            case []:
                errors.append(
                    f"no failure has the id {each}: it may have been retried or forgotten"
                )
            case _:
                errors.append(f"several failures start with {each}: give more of the id")
    return sorted(ids), errors
