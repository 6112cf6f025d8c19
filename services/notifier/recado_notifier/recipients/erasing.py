"""The lanes that finish erasures: one removes what is left, and one scrubs mentions."""

import asyncio
import time
from collections.abc import Sequence
from datetime import timedelta

from recado.rules.erasure import ERASURE
from recado.rules.outcomes import Done, Later, Outcome
from recado.rules.retries import REPEATABLE
from recado.runtime.lanes import Lane, transactional_lane
from recado.runtime.transactions import Transactions
from recado.store import erasure, recipients, removals, scrubs, tasks
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task

_AT_ONCE = 200
_PATIENCE = 10.0
_LOOK_AGAIN = 0.05
_SCRUB_FOR = 0.1
_REST_PER_SECOND = 2
"""So a pass works for a third of the time at most."""
_BEHIND = Later("waiting for a transaction that began before the erasure", timedelta(0))


class _Overlap:
    """The transactions that may not have seen a claim's erasures."""

    def __init__(self, open_: set[str]) -> None:
        self._open = open_
        self._deadline = time.monotonic() + _PATIENCE
        self._looking = asyncio.Lock()

    async def ends(self, transactions: Transactions) -> bool:
        async with self._looking:
            while self._open and time.monotonic() < self._deadline:
                await asyncio.sleep(_LOOK_AGAIN)
                self._open &= await transactions.run(recipients.planning)
        return not self._open


def removal_lane(name: str, transactions: Transactions) -> Lane:
    async def prepare(tx: Tx, claimed: Sequence[Task]) -> None:
        overlap = _Overlap(await recipients.planning(tx))
        for task in claimed:
            task.context = overlap

    async def attempt(task: Task) -> Outcome:
        return Done() if await task.context.ends(transactions) else _BEHIND

    return Lane(name, attempt, _AT_ONCE, lambda _: REPEATABLE, prepare, _remove)


async def _remove(tx: Tx, attempts: Sequence[Settled]) -> None:
    ready = [ERASURE.validate_python(a.task.payload) for a in attempts if a.outcome == Done()]
    erasures, complete = await removals.finish(tx, ready)
    await (scrubs.queue(tx, erasures) if complete else erasure.finish_later(tx, erasures))


def scrub_lane(transactions: Transactions) -> Lane:
    loaded: dict[str, scrubs.Waiting] = {}

    async def scrub(tx: Tx, task: Task) -> None:
        kind, began = task.payload["pass"], time.monotonic()
        stored = task.payload.get("position")
        position = scrubs.Position(**stored) if stored else await scrubs.begin(tx, kind)
        if position is None:
            return
        people = loaded.pop(kind, None)
        if people is None or people.id != position.id:
            people = await scrubs.waiting(tx, position)
        if people is None:
            return
        before, deadline = None, time.monotonic() + _SCRUB_FOR
        while position and position != before and time.monotonic() < deadline:
            before, position = position, await scrubs.advance(tx, kind, position, people)
        following = scrubs.task_of(kind, position)
        if position:
            loaded[kind] = people
            worked = max(time.monotonic() - began, _SCRUB_FOR)
            following["due_at"] = task.claimed_at + timedelta(
                seconds=worked * (1 + _REST_PER_SECOND)
            )
        await tasks.add(tx, [following])

    return transactional_lane(scrubs.LANE, transactions, scrub)
