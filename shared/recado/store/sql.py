"""Whole batches in one statement: rows travel as a single JSON parameter."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from sqlalchemy import Row, TextClause
from sqlalchemy.ext.asyncio import AsyncConnection

from recado.messages.text import dump_json

Tx: TypeAlias = AsyncConnection


async def over_rows(
    tx: Tx, statement: TextClause, rows: Iterable[object], **parameters: object
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Run a statement that reads `:rows` as JSON, and return what it returns.

    An empty batch costs no round trip. A generator is faster than a list: each row is written
    while it is still in the processor's cache.
    """
    written = dump_json(rows)
    if written == "[]":
        return ()
    result = await tx.execute(statement, {"rows": written, **parameters})
    return result.all() if result.returns_rows else ()


async def over_ids(
    tx: Tx, statement: TextClause, ids: Sequence[str], **parameters: object
) -> Sequence[Row[*tuple[Any, ...]]]:
    """The same for a statement that reads `:ids` as an array of UUIDs."""
    if not ids:
        return ()
    # The driver's own adaptation of a list costs more than the statement does.
    result = await tx.execute(statement, {"ids": "{" + ",".join(ids) + "}", **parameters})
    return result.all() if result.returns_rows else ()
