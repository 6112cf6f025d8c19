"""What a service needs of Postgres before it starts, and to be ready."""

import asyncio
import re
import secrets
import time

import structlog
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncEngine

from recado.runtime.database import DatabaseError, describe
from recado.runtime.migrate import SchemaTooOld, require_schema
from recado.runtime.postgres import UnsuitableDatabase, open_session
from recado.runtime.settings import Settings
from recado.runtime.transactions import nap

log = structlog.get_logger()

PROBE_SECONDS = 2
SILENT_SECONDS = 15
"""How long a starting service waits for a first answer before it takes Postgres to be away."""

_STARTING = "starting"
_AWAY = "Postgres is unavailable"
_READ_ONLY = "Postgres is read-only"
_REFUSED = "Postgres refuses the user, password or database of RECADO_DATABASE_URL"
# The driver gives no SQLSTATE for a connection that fails. The last two are PgBouncer's.
_REFUSALS = re.compile(
    "authentication failed|no password supplied|does not exist|pg_hba.conf|permission denied"
    "|no such database|no such user"
)


class Readiness:
    """Ready once started, and then while Postgres takes writes and has our schema.

    A service that `works_without_postgres` is also ready through an outage or a read-only spell,
    even one during which it starts. A refused login or an old schema keeps it out of a rollout.
    """

    def __init__(
        self, settings: Settings, db: AsyncEngine, *, works_without_postgres: bool = False
    ) -> None:
        self._settings = settings
        self._db = db
        self._bearable = {_AWAY, _READ_ONLY} if works_without_postgres else set()
        self._silent_from = time.monotonic() + SILENT_SECONDS
        self._not_started: str | None = _STARTING
        self._probe: asyncio.Task[str | None] | None = None

    async def wait(self, stopping: asyncio.Event) -> None:
        """Wait for Postgres to answer. Raise if it is one that the service can't run on."""
        logged = None
        while self._not_started and not stopping.is_set():
            try:
                await self._check_at_start()
            except DatabaseError as error:
                self._not_started = _REFUSED if _REFUSALS.search(str(error)) else _AWAY
                if (reason := describe(error)) != logged:
                    log.warning("waiting", reason=reason)
                    logged = reason
                await nap(stopping, 0.5)
            else:
                self._not_started = None

    async def _check_at_start(self) -> None:
        async with await open_session(self._settings) as session, self._db.begin() as tx:
            await require_schema(tx)
            if self._settings.database_direct_url:
                # Only a session of the same database is kept from a lock that we hold.
                key = secrets.randbits(63)
                await tx.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": key})
                taken = await session.execute("SELECT pg_try_advisory_xact_lock(%s)", [key])
                if await taken.fetchone() == (True,):
                    raise UnsuitableDatabase(
                        "RECADO_DATABASE_URL and RECADO_DATABASE_DIRECT_URL lead to different "
                        "databases: name the same one in both"
                    )

    async def why_not(self) -> str | None:
        """None if the service is ready."""
        trouble = await self._trouble()
        return None if trouble in self._bearable else trouble

    async def _trouble(self) -> str | None:
        if self._not_started == _STARTING and time.monotonic() > self._silent_from:
            return _AWAY
        if self._not_started:
            return self._not_started
        # Never cancelled, since the driver would then wait for the server that doesn't answer.
        if not self._probe or self._probe.done():
            self._probe = asyncio.create_task(self._ask_postgres())
        done, _ = await asyncio.wait([self._probe], timeout=PROBE_SECONDS)
        return done.pop().result() if done else _AWAY

    async def _ask_postgres(self) -> str | None:
        try:
            async with self._db.connect() as tx:
                await require_schema(tx)
                read_only = await tx.scalar(text("SHOW transaction_read_only"))
        except (SchemaTooOld, UnsuitableDatabase) as error:
            return str(error)
        except DatabaseError:
            return _AWAY
        return _READ_ONLY if read_only == "on" else None
