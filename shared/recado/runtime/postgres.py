"""One connection to Postgres, directly or through a pooler such as PgBouncer.

A pooler in transaction mode lends a different session to each transaction. What we left on one
would reach its other clients, and be missing from our next.
"""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, Self

from psycopg import AsyncConnection, AsyncCursor
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus
from psycopg.types.json import set_json_dumps, set_json_loads
from psycopg.types.string import TextLoader
from pydantic import SecretStr
from pydantic_core import from_json, to_json

from recado.runtime.settings import Settings

OLDEST_POSTGRES = 14

# A server that vanishes without a word is noticed in seconds, not in a quarter of an hour.
_UNLESS_THE_URL_SAYS: dict[str, str | int | None] = {
    "application_name": "recado",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
# The timeout frees the locks of a frozen replica.
_SETTINGS = ("jit = off", "timezone = 'UTC'", "idle_in_transaction_session_timeout = '30s'")
_FOR_THE_SESSION = "; ".join(f"SET {setting}" for setting in _SETTINGS)
_FOR_THE_TRANSACTION = "; ".join(f"SET LOCAL {setting}" for setting in _SETTINGS)


class UnsuitableDatabase(Exception):
    """Waiting won't help: the message says what to change."""


async def open_connection(settings: Settings) -> AsyncConnection:
    """A connection for transactions, which must leave nothing on the session. UUIDs are text."""
    async with _opening(settings.database_url) as connection:
        if await _is_behind_a_pooler(connection):
            connection.cursor_factory = _CursorBehindPooler
        else:
            await connection.execute(_FOR_THE_SESSION)
        await connection.set_autocommit(False)
    return connection


async def open_session(settings: Settings) -> AsyncConnection:
    """A connection in autocommit that keeps its session: it may listen, lock and prepare."""
    url = settings.database_direct_url or settings.database_url
    async with _opening(url) as connection:
        if await _is_behind_a_pooler(connection) and await _shares_sessions(connection, url):
            name = "DATABASE_DIRECT_URL" if settings.database_direct_url else "DATABASE_URL"
            raise UnsuitableDatabase(
                f"RECADO_{name} leads to a pooler in transaction mode, which can't pass on "
                "Postgres's notifications. Set RECADO_DATABASE_DIRECT_URL to the same database "
                "without the pooler, or through one in session mode"
            )
        await connection.execute(_FOR_THE_SESSION)
    return connection


@asynccontextmanager
async def _opening(url: SecretStr) -> AsyncIterator[AsyncConnection]:
    """The connection stays open, unless setting it up fails."""
    options = _UNLESS_THE_URL_SAYS | conninfo_to_dict(url.get_secret_value())
    if "," in str(options.get("host")):
        options.setdefault("target_session_attrs", "read-write")
    # Unprepared, since a plan made while a queue was empty scans it once it has filled.
    connection = await AsyncConnection.connect(
        make_conninfo("", **options), autocommit=True, prepare_threshold=None
    )
    try:
        if (version := connection.info.server_version // 10_000) < OLDEST_POSTGRES:
            raise UnsuitableDatabase(
                f"the server is Postgres {version}, and Recado needs {OLDEST_POSTGRES} or newer: "
                "upgrade it, or name another in RECADO_DATABASE_URL"
            )
        connection.adapters.register_loader("uuid", TextLoader)
        set_json_loads(from_json, connection)
        set_json_dumps(to_json, connection)
        yield connection
    except BaseException:
        await connection.close()
        raise


async def _is_behind_a_pooler(connection: AsyncConnection) -> bool:
    """A pooler greets its client with a process id of its own making."""
    return await _process_id(connection) != connection.info.backend_pid


async def _shares_sessions(connection: AsyncConnection, url: SecretStr) -> bool:
    """In session mode, two clients each keep to a process of their own."""
    async with _opening(url) as other, other:
        # Uneven turns, or a pooler that lends two sessions in rotation would pass.
        turns = [connection, connection, other] * 5
        ours: set[int] = set()
        theirs: set[int] = set()
        for client in turns:
            (ours if client is connection else theirs).add(await _process_id(client))
    return len(ours) > 1 or len(theirs) > 1 or ours == theirs


async def _process_id(connection: AsyncConnection) -> int:
    [(process_id,)] = await (await connection.execute("SELECT pg_backend_pid()")).fetchall()
    return int(process_id)


class _CursorBehindPooler(AsyncCursor[Any]):
    """Begins each transaction with our settings. In autocommit, a statement is a transaction."""

    async def execute(self, *args: Any, **options: Any) -> Self:
        async with self._with_our_settings():
            return await super().execute(*args, **options)

    async def executemany(self, *args: Any, **options: Any) -> None:
        async with self._with_our_settings():
            await super().executemany(*args, **options)

    @asynccontextmanager
    async def _with_our_settings(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if self.connection.info.transaction_status == TransactionStatus.IDLE:
                if self.connection.autocommit:
                    await stack.enter_async_context(self.connection.transaction())
                await super().execute(_FOR_THE_TRANSACTION)
            yield
