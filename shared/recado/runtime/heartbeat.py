"""A replica says that it is there, what it serves, and how much it has done."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from datetime import timedelta
from importlib.metadata import version
from uuid import uuid4

from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.pool import QueuePool

from recado.runtime.database import DatabaseError, connect
from recado.runtime.health import Health
from recado.runtime.logs import log_crash
from recado.runtime.metrics import Meter
from recado.runtime.settings import Settings
from recado.store import monitoring, obstacles
from recado.store.sql import Tx


class Heartbeat:
    def __init__(self, service: str, settings: Settings, db: AsyncEngine, health: Health) -> None:
        self.meter = Meter()
        self.serves: set[str] = set()
        """Queues, and families of lanes."""
        self._settings = settings
        self._db = db
        self._health = health
        self._id = str(uuid4())
        self._who = {"service": service, "host": socket.gethostname(), "version": version("recado")}

    @asynccontextmanager
    async def beating(self) -> AsyncIterator[None]:
        async with repeating(self._write, self._settings.heartbeat_every):
            yield
        with suppress(TimeoutError):
            await asyncio.wait_for(self._write(leaving=True), timeout=1)

    async def _write(self, *, leaving: bool = False) -> None:
        tallies = self.meter.take()
        try:
            async with self._begin() as tx:
                if leaving:
                    await monitoring.leave(tx, self._id)
                else:
                    await monitoring.beat(
                        tx, {"id": self._id, **self._who, **await self._doing(tx)}
                    )
                await monitoring.add_to_minute(tx, tallies)
        except DatabaseError:  # Readiness and the loops report an outage.
            for tally in tallies:
                self.meter.add(tally)

    async def _doing(self, tx: Tx) -> dict[str, object]:
        health, stalls = self._health, self._health.stalls
        held_up = any(stall.cause in ("lock", "slow") for stall in stalls.current())
        stalls.lock = await obstacles.awaited_lock(tx) if held_up else None
        return {
            "loops": health.loops(),
            "serves": sorted(self.serves),
            "stuck": health.stuck(),
            "stalls": stalls.current(),
        }

    @asynccontextmanager
    async def _begin(self) -> AsyncIterator[Tx]:
        """On a connection of its own if the pool has none: they may all be waiting for a lock."""
        pool = self._db.pool
        full = isinstance(pool, QueuePool) and pool.checkedout() >= pool.size()
        engine = connect(self._settings) if full else nullcontext(self._db)
        async with engine as db, db.begin() as tx:
            yield tx


@asynccontextmanager
async def repeating(work: Callable[[], Awaitable[None]], every: timedelta) -> AsyncIterator[None]:
    """Report in the background. Reporting neither stops a service nor holds up its stop."""

    async def repeat() -> None:
        # A driver may turn a cancellation into an error of its own, which the work then takes.
        while not task.cancelling():
            try:
                await work()
            except Exception as error:
                log_crash("reporting crashed", error)
            await asyncio.sleep(0 if task.cancelling() else every.total_seconds())

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task], timeout=2)
