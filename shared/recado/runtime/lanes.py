"""A lane: one destination, and how a service sends to it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from recado.rules.outcomes import Done, Outcome
from recado.rules.retries import REPEATABLE, Policy
from recado.rules.tasks import PRIORITIES
from recado.runtime.transactions import Transactions
from recado.store import tasks
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task


@dataclass(slots=True)
class Lane:
    name: str
    attempt: Callable[[Task], Awaitable[Outcome]]
    """Calls out. The task's lease is committed, and no transaction is open."""
    senders: int
    """How many attempts one process makes at once."""
    policy: Callable[[Task], Policy]
    prepare: Callable[[Tx, Sequence[Task]], Awaitable[None]] | None = None
    """Looks up what the attempts will need, in the transaction that claims their tasks."""
    record: Callable[[Tx, Sequence[Settled]], Awaitable[None]] | None = None
    """Writes what follows from the attempts, in the transaction that settles their tasks."""
    rate: float | None = None
    """Attempts a second, over all replicas. A task isn't claimed until it may go."""
    priorities: Sequence[int] = tuple(PRIORITIES.values())
    """Those that this process serves."""


def transactional_lane(
    name: str,
    transactions: Transactions,
    work: Callable[[Tx, Task], Awaitable[Outcome | None]],
    record: Callable[[Tx, Sequence[Settled]], Awaitable[None]] | None = None,
) -> Lane:
    """A lane whose work is all in Postgres: a task ends in the transaction that does it.

    `work` returns None once it has done so, or else an outcome, which undoes its writes.
    """

    async def once(tx: Tx, task: Task) -> Outcome:
        async with tx.begin_nested() as attempt:
            ours = await tasks.finish(tx, [task.id], task.lease)
            if ours and (outcome := await work(tx, task)):
                await attempt.rollback()
                return outcome
        return Done()

    async def attempt(task: Task) -> Outcome:
        return await transactions.run_limited(lambda tx: once(tx, task))

    return Lane(name, attempt, 4, lambda _: REPEATABLE, record=record)
