"""Halting a consumer or a lane in which nearly everything fails, before it empties its queue."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import structlog

from recado.messages.text import BadInput, storable
from recado.rules.breakers import State, after_batch
from recado.runtime.stalls import Wait
from recado.runtime.transactions import Failure, Transactions
from recado.store import breakers
from recado.store.sql import Tx

log = structlog.get_logger()

T = TypeVar("T")

_MOST_KINDS = 1000


class Halted(Exception):
    """Nearly everything fails. Nothing was set aside: give the same items again later."""


class Breaker:
    """While nothing fails, it asks Postgres nothing."""

    def __init__(self, name: str, transactions: Transactions) -> None:
        self._name = name
        self._transactions = transactions
        self._working: set[str] = set()
        self._state: State | None = None
        self._halt: Wait | None = None

    async def run_batch(
        self,
        items: Sequence[T],
        work: Callable[[Tx, Sequence[T]], Awaitable[None]],
        set_aside: Callable[[Tx, T, str], Awaitable[None]],
        kind: Callable[[T], str | None],
    ) -> None:
        """As `Transactions.run_batch`, but raises `Halted` instead of setting aside too much.

        `kind` is asked after the work. It gives None for an item whose success proves nothing.
        """
        failed = await self._transactions.try_batch(items, work)
        if failed:
            bad = {id(failure.item) for failure in failed}
            items = [item for item in items if id(item) not in bad]
        # A `BadInput` is a mistake in the data or the definitions that we could name.
        bugs = [(kind(f.item) or "", f) for f in failed if not issubclass(f.error, BadInput)]
        if await self.halts(bugs, [each for each in map(kind, items) if each is not None]):
            raise Halted
        await self._transactions.set_aside(failed, set_aside)

    async def halts(
        self, failed: Sequence[tuple[str, Failure[Any]]], succeeded: Sequence[str]
    ) -> bool:
        """Take note of a batch, by its items' kinds. True if its failures must not be set aside."""
        kinds = [storable(kind) for kind, _ in failed]
        self._working.difference_update(kinds)
        if len(self._working) < _MOST_KINDS:
            self._working.update(succeeded)
        if not (failed or self._halt or (succeeded and self._state != State())):
            return False

        async def update(tx: Tx) -> State:
            before = await breakers.lock(tx, self._name, create=bool(failed))
            after = after_batch(before, kinds, succeeded, self._working)
            if after != before:
                await breakers.save(tx, self._name, after)
            return after

        self._state = await self._transactions.run(update)
        if self._state.halted and failed and not self._halt:
            self._report(failed[0][1])
        elif self._halt and not self._state.halted:
            self._halt.end()
            self._halt = None
            log.info("going on", loop=self._name)
        return self._state.halted and bool(failed)

    def _report(self, first: Failure[Any]) -> None:
        # Only the error's type: its words may quote an event's secrets.
        reason = (
            f"halted, since nearly everything fails with {first.error.__name__}. If the data is at "
            "fault, `recado failed accept` moves it to the failed list"
        )
        self._halt = Wait("failing", reason, at_once=True)
        log.error("halted", loop=self._name, reason=reason, where=first.where)
