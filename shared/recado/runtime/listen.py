"""Postgres notifications. They are hints: whoever listens must also poll."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import psycopg
from psycopg.errors import ReadOnlySqlTransaction

from recado.runtime.postgres import open_session
from recado.runtime.settings import Settings

CHECK_SECONDS = 5


@asynccontextmanager
async def listening(settings: Settings, channel: str) -> AsyncIterator[psycopg.AsyncConnection]:
    """A connection on which `hear_for` misses nothing from now until it raises."""
    async with await open_session(settings) as connection:
        await _require_writable(connection)
        await connection.execute(f"LISTEN {channel}")
        yield connection


async def hear_for(
    seconds: float, connection: psycopg.AsyncConnection, hear: Callable[[str], None]
) -> None:
    """Pass on each payload for so long. Those that come between two calls are kept."""
    async for notification in connection.notifies(timeout=seconds):
        hear(notification.payload)
    await _require_writable(connection)


async def listen(settings: Settings, channel: str, hear: Callable[[str], None]) -> None:
    """Pass on each payload until cancelled, reconnecting after an outage or a failover."""
    while True:
        with suppress(psycopg.Error):
            async with listening(settings, channel) as connection:
                while True:
                    await hear_for(CHECK_SECONDS, connection, hear)
        await asyncio.sleep(1)


async def _require_writable(connection: psycopg.AsyncConnection) -> None:
    """An old primary that stays up keeps its connections, and never notifies them again."""
    if await (await connection.execute("SHOW transaction_read_only")).fetchone() == ("on",):
        raise ReadOnlySqlTransaction("Postgres is read-only")
