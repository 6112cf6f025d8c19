"""Using the pool from a request, which must not fail because Postgres once restarted."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncEngine

from recado.store.sql import Tx

T = TypeVar("T")


async def run(db: AsyncEngine, work: Callable[[Tx], Awaitable[T]], *, atomic: bool = False) -> T:
    """Do the work in one transaction if `atomic`, or else in autocommit, where it may be repeated.

    A dead connection makes the pool replace all the others, so one more try is enough, and no
    request pays for a ping. A commit that got no answer may have held, so it gets no other try.
    """
    committing = False

    async def once() -> T:
        nonlocal committing
        async with db.begin() if atomic else db.connect() as tx:
            if not atomic:
                await tx.execution_options(isolation_level="AUTOCOMMIT")
            result = await work(tx)
            committing = atomic
        return result

    try:
        return await once()
    except DBAPIError as error:
        if committing or not error.connection_invalidated:
            raise
    return await once()
