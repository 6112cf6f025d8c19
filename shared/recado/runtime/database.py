"""The pool of connections to Postgres, and what its errors mean."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import psycopg
from sqlalchemy import event, exc
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from recado.messages.text import BadInput
from recado.runtime.postgres import open_connection
from recado.runtime.settings import Settings

DatabaseError = (exc.DBAPIError, exc.TimeoutError, psycopg.Error)


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[AsyncEngine]:
    """A pool that connects on first use, so that it can be opened during an outage."""
    db = create_async_engine(
        "postgresql+psycopg://",
        async_creator=lambda: open_connection(settings),
        pool_size=settings.database_connections,
        max_overflow=0,
        hide_parameters=True,
        use_native_hstore=False,
    )
    event.listen(db.sync_engine, "handle_error", _reconnect_if_read_only)
    try:
        yield db
    finally:
        await db.dispose()


def _reconnect_if_read_only(context: ExceptionContext) -> None:
    """Replace the whole pool: its connections may be to a server that is primary no more."""
    if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
        context.is_disconnect = True


def is_outage(error: BaseException) -> bool:
    """Whether the same work may go through later. If not, the data is at fault."""
    if not isinstance(error, DatabaseError):
        return False
    cause = getattr(error, "orig", error)
    state = getattr(cause, "sqlstate", None) or ""
    return not isinstance(cause, psycopg.DataError) and not state.startswith(("22", "23", "54"))


def describe(error: BaseException) -> str:
    """One line, without the statement or the rows that a database error quotes."""
    if isinstance(error, BadInput):
        return str(error)
    cause = getattr(error, "orig", None) or error
    first_line = str(cause).strip().partition("\n")[0]
    return f"{type(cause).__name__}: {first_line}".removesuffix(": ")[:500]
