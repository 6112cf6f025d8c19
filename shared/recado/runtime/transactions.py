"""One transaction per batch: an outage is waited out, and a bad item hurts only itself."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import structlog
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import AsyncEngine

from recado.rules.stalls import Cause
from recado.runtime.database import DatabaseError, describe, is_outage
from recado.runtime.logs import origin
from recado.runtime.stalls import Wait
from recado.runtime.timeouts import LONGEST_STATEMENT, Timed, limit_statements
from recado.store import commits, tasks
from recado.store.sql import Tx
from recado.store.versions import NothingApplied

log = structlog.get_logger()

T = TypeVar("T")


class Stopping(Exception):
    """The service was told to stop while it waited. Nothing was committed."""


@dataclass(frozen=True, slots=True)
class Failure(Generic[T]):
    """An item and its error. It doesn't keep the error, whose frames hold all that was loaded."""

    item: T
    error: type[Exception]
    reason: str
    """May quote the item's secrets."""
    where: str

    @classmethod
    def of(cls, item: T, error: Exception) -> "Failure[T]":
        return cls(item, type(error), describe(error), origin(error))

    def log(self, what: str, **context: object) -> None:
        log.error(what, error=self.error.__name__, where=self.where, **context)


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
        longest_statement: float = LONGEST_STATEMENT,
    ) -> None:
        self._longest_statement = longest_statement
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
        """Commit the work, starting it over for as long as the database is at fault.

        Raises `TooLong` if the work computes until Postgres closes its transaction.
        """
        with Wait("slow", "a transaction is taking long") as wait:
            return await self._run(work, wait)

    async def run_limited(self, work: Callable[[Tx], Awaitable[T]], *, alone: bool = True) -> T:
        """The same, for work that can be halved or set aside: no statement may take too long."""

        async def limited(tx: Tx) -> T:
            await limit_statements(tx, self._longest_statement)
            return await work(tx)

        with Wait("slow", "a transaction is taking long") as wait:
            return await self._run(limited, wait, limited=True, second_try=alone)

    async def _run(
        self,
        work: Callable[[Tx], Awaitable[T]],
        wait: Wait,
        *,
        limited: bool = False,
        second_try: bool = True,
    ) -> T:
        pause, last_try = 0.02, not second_try
        while True:
            timed = Timed(self.once(work))
            try:
                result = await timed
            except (*DatabaseError, NothingApplied) as error:
                # One timeout may be chance, such as a busy server or an operator's cancel.
                if too_long := timed.own_timeout(error, limited=limited):
                    if last_try:
                        raise too_long from error
                    last_try = True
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
        await self.set_aside(await self.try_batch(items, work), set_aside)

    async def try_batch(
        self, items: Sequence[T], work: Callable[[Tx, Sequence[T]], Awaitable[None]]
    ) -> list[Failure[T]]:
        """Commit the work for all items that it can take, and return the others."""
        if not items:
            return []
        try:
            await self.run_limited(lambda tx: work(tx, items), alone=len(items) == 1)
        except Stopping:
            raise
        except Exception as error:
            self._beat()
            if len(items) == 1:
                return [Failure.of(items[0], error)]
        else:
            return []
        # Outside the handler, or each level would keep what its attempt had loaded.
        half = len(items) // 2
        return await self.try_batch(items[:half], work) + await self.try_batch(items[half:], work)

    async def set_aside(
        self, failed: Sequence[Failure[T]], write: Callable[[Tx, T, str], Awaitable[None]]
    ) -> None:
        async def one(failure: Failure[T], tx: Tx) -> None:
            await write(tx, failure.item, failure.reason)

        for failure in failed:
            failure.log("set aside")
            await self.run(partial(one, failure))
            self._beat()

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
