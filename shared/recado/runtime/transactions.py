"""One transaction per batch: an outage is waited out, and a bad item hurts only itself."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

import structlog
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import AsyncEngine

from recado.rules.stalls import Cause
from recado.runtime.budget import MOST_ROWS as MOST_ROWS
from recado.runtime.budget import TooMuch as TooMuch
from recado.runtime.database import DatabaseError, describe, is_outage
from recado.runtime.logs import log_crash
from recado.runtime.stalls import Wait
from recado.store import commits, tasks
from recado.store.sql import Tx
from recado.store.versions import NothingApplied

log = structlog.get_logger()

T = TypeVar("T")


class Stopping(Exception):
    """The service was told to stop while it waited. Nothing was committed."""


async def nap(until: asyncio.Event, seconds: float) -> None:
    """Sleep, but no longer than until the event is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await until.wait()


async def send_hints(db: AsyncEngine, hints: Iterable[Callable[[Tx], Awaitable[None]]]) -> None:
    """What they tell of has committed, so failing to send them fails nothing."""
    with suppress(*DatabaseError):
        async with db.connect() as tx:
            await tx.execution_options(isolation_level="AUTOCOMMIT")
            for hint in hints:
                await hint(tx)


class Transactions:
    def __init__(
        self,
        db: AsyncEngine,
        stopping: asyncio.Event,
        wake: Callable[[Iterable[str]], None] = lambda lanes: None,
        beat: Callable[[], None] = lambda: None,
    ) -> None:
        self._db = db
        self._stopping = stopping
        self._wake = wake
        self._beat = beat
        self._waiting_for: str | None = None

    async def once(self, work: Callable[[Tx], Awaitable[T]]) -> T:
        """Commit the work, then wake the lanes that it added tasks to."""
        async with self._db.begin() as tx:
            pending = commits.begin(tx)
            result = await work(tx)
            lanes = tasks.lanes_added_to(tx)
        for sequel in pending.after_commit:
            sequel()
        self._wake(lanes)
        if pending.hints:
            await send_hints(self._db, pending.hints)
        return result

    async def run(self, work: Callable[[Tx], Awaitable[T]]) -> T:
        """Commit the work, starting it over for as long as the database is at fault."""
        with Wait("slow", "a transaction is taking long") as wait:
            return await self._run(work, wait)

    async def _run(self, work: Callable[[Tx], Awaitable[T]], wait: Wait) -> T:
        pause = 0.02
        while True:
            try:
                result = await self.once(work)
            except (*DatabaseError, NothingApplied) as error:
                if not (isinstance(error, NothingApplied) or is_outage(error)):
                    raise
                wait.cause, wait.reason = _explain(error)
                self._note(wait.reason)
            else:
                self._note(None)
                return result
            if self._stopping.is_set():
                raise Stopping
            self._beat()
            await nap(self._stopping, pause)
            pause = min(pause * 2, 1)

    async def run_batch(
        self,
        items: Sequence[T],
        work: Callable[[Tx, Sequence[T]], Awaitable[None]],
        set_aside: Callable[[Tx, T, str], Awaitable[None]],
    ) -> None:
        """Commit the work for all items, halving the batch to find one that it can't take.

        That item goes to `set_aside`, with the error in words.
        """
        if not items:
            return
        try:
            await self.run(lambda tx: work(tx, items))
        except Stopping:
            raise
        except Exception as error:
            if len(items) > 1:
                half = len(items) // 2
                await self.run_batch(items[:half], work, set_aside)
                await self.run_batch(items[half:], work, set_aside)
            else:
                log_crash("set aside", error)
                reason = describe(error)
                await self.run(lambda tx: set_aside(tx, items[0], reason))

    def _note(self, trouble: str | None) -> None:
        if trouble and trouble != self._waiting_for:
            log.warning("waiting", reason=trouble)
        elif self._waiting_for and not trouble:
            log.info("working again")
        self._waiting_for = trouble


def _explain(error: BaseException) -> tuple[Cause, str]:
    if isinstance(error, NothingApplied):
        return "definitions", str(error)
    match getattr(getattr(error, "orig", error), "sqlstate", None):
        case "25006":
            return "read_only", f"Postgres is read-only: {describe(error)}"
        case "55P03" | "40P01":
            return "lock", f"it is waiting for a lock: {describe(error)}"
        case _ if isinstance(error, PoolTimeout):
            return "slow", "every connection to Postgres is busy"
        case _:
            return "postgres", f"Postgres is unavailable: {describe(error)}"
