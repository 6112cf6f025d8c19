"""Whether a timeout was caused by our own work, which would only time out again."""

import time
from collections.abc import Awaitable, Generator
from typing import Any, Generic, TypeVar

import psycopg
from sqlalchemy import text

from recado.store.sql import Tx

T = TypeVar("T")

LONGEST_STATEMENT = 30.0

# Less processor time than this can't have kept a transaction idle for seconds.
_LONG_COMPUTATION = 0.25
_IDLE_IN_TRANSACTION = "25P03"
_CANCELLED = "57014"
_LIMIT = text("""
    SELECT set_config('statement_timeout', :statement, true),
           set_config('lock_timeout', :lock, true)
""")


class TooLong(Exception):
    """The transaction's own work ran into a timeout."""


async def limit_statements(tx: Tx, seconds: float) -> None:
    """A wait for a lock ends first, and with another error, so it isn't taken for slow work."""
    ms = int(seconds * 1000)
    await tx.execute(_LIMIT, {"statement": str(ms), "lock": str(ms // 6)})


class Timed(Generic[T]):
    """Awaits the work, and counts the processor time that it took, apart from other tasks'."""

    def __init__(self, work: Awaitable[T]) -> None:
        self._work = work
        self._began = time.thread_time()
        self._own = 0.0

    def __await__(self) -> Generator[Any, Any, T]:
        steps = self._work.__await__()
        step: Any = steps.send
        given = None
        while True:
            began = time.thread_time()
            try:
                awaited = step(given)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            finally:
                self._own += time.thread_time() - began
            try:
                step, given = steps.send, (yield awaited)
            except BaseException as error:
                step, given = steps.throw, error

    def own_timeout(self, error: BaseException, *, limited: bool) -> TooLong | None:
        """None for an outage. A frozen process uses no processor time, so that is one too."""
        cause = getattr(error, "orig", error)
        state = getattr(cause, "sqlstate", None)
        if state == _CANCELLED and limited:
            return TooLong("a statement took too long")
        # The server's last words are lost if we were writing when it closed the connection.
        dropped = state is None and isinstance(cause, psycopg.OperationalError)
        computed = self._own >= max(_LONG_COMPUTATION, (time.thread_time() - self._began) / 2)
        if computed and (state == _IDLE_IN_TRANSACTION or dropped):
            return TooLong("working it out took too long for one transaction")
        return None
