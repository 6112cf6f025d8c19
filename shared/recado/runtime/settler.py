"""Settling a lane's attempts, so that a crash fails one task and a bug fails no queue."""

import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import structlog

from recado.rules.breakers import kind_of
from recado.rules.outcomes import Down, Failed, Later, Outcome, Unknown
from recado.rules.retries import REPEATABLE
from recado.runtime.breaker import Breaker
from recado.runtime.lanes import Lane
from recado.runtime.settling import conclude, settle
from recado.runtime.transactions import Failure, Transactions
from recado.store import deliveries, lanes, signals
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task

log = structlog.get_logger()

_Record = Callable[[Tx, Sequence[Settled]], Awaitable[None]] | None

RETRY_KEPT_EVERY = 2.0


@dataclass(frozen=True, slots=True)
class _Crash:
    failure: Failure[Task]
    may_have_acted: bool
    unrecorded: Settled | None = None
    """The attempt, if it was only the recording that crashed."""


class Settler:
    """While the lane is halted, a crashed task goes back to the queue, and the lane pauses.

    One that may have called out is kept here instead, under its lease, and nothing more is
    claimed: each probe would send another message that can't be accounted for.
    """

    def __init__(
        self,
        service: str,
        lane: Lane,
        lease: str,
        transactions: Transactions,
        secrets: Callable[[], Collection[str]],
    ) -> None:
        self.probes: set[str] = set()
        """The tasks whose outcome, unless it is `Down`, ends the lane's pause."""
        self._service = service
        self._lane = lane
        self._lease = lease
        self._transactions = transactions
        self._secrets = secrets
        self._breaker = Breaker(f"lane {lane.name}", transactions)
        self._ended: list[Settled] = []
        self._crashes: list[_Crash] = []
        self._kept: list[_Crash] = []
        self._kept_at = 0.0

    @property
    def waiting(self) -> int:
        return len(self._ended) + len(self._crashes)

    @property
    def is_blocked(self) -> bool:
        return bool(self._kept)

    def add(self, task: Task, outcome: Outcome) -> None:
        try:
            self._ended.append(conclude(self._lane, task, outcome, self._secrets()))
        except Exception as error:
            self.add_crash(Failure.of(task, error), may_have_acted=True)

    def add_crash(self, failure: Failure[Task], *, may_have_acted: bool) -> None:
        self._crashes.append(_Crash(failure, may_have_acted))

    def abandon(self) -> list[Task]:
        """Give up the kept tasks. Their leases run out, which makes their outcomes unknown."""
        kept, self._kept = self._kept, []
        return [crash.failure.item for crash in kept]

    async def settle(self) -> list[Settled]:
        """Write down the attempts that have ended, and return those that are done with."""
        ended, crashes, self._ended, self._crashes = self._ended, self._crashes, [], []
        if self._kept and time.monotonic() - self._kept_at > RETRY_KEPT_EVERY:
            ended += [crash.unrecorded for crash in self._kept if crash.unrecorded]
            crashes += [crash for crash in self._kept if not crash.unrecorded]
            self._kept = []
        if failed := await self._transactions.try_batch(ended, partial(self._write, self._lane)):
            crashes += map(_unrecorded, failed)
            bad = {failure.item.task.id for failure in failed}
            ended = [attempt for attempt in ended if attempt.task.id not in bad]
        halts = await self._breaker.halts(
            [(kind_of(crash.failure.item.about), crash.failure) for crash in crashes],
            [kind_of(attempt.task.about) for attempt in ended if _proves_the_code(attempt.outcome)],
        )
        if crashes:
            ended += await (self._hold_back(crashes) if halts else self._set_aside(crashes))
        return ended

    async def _write(self, lane: Lane, tx: Tx, settled: Sequence[Settled]) -> None:
        # The lane's row first, as in a claim, or a probe deadlocks with what the lane's hooks lock.
        down = next((attempt for attempt in settled if _pauses(attempt.outcome)), None)
        probed = any(attempt.task.id in self.probes for attempt in settled)
        if down and isinstance(down.outcome, Down):
            await lanes.pause(tx, lane.name, down.reason, down.outcome.after)
            if not self.probes:
                log.warning("lane paused", lane=lane.name, reason=down.reason)
        elif probed and await lanes.resume(tx, lane.name):
            log.info("lane resumed", lane=lane.name)
        await settle(tx, self._service, lane, self._lease, settled)

    async def _set_aside(self, crashes: Sequence[_Crash]) -> list[Settled]:
        crashed: list[Settled] = []
        unrecorded: list[Settled] = []
        for crash in crashes:
            crash.failure.log("task crashed", lane=self._lane.name, task=crash.failure.item.id)
            failed = self._conclude(crash, lambda reason: Failed(reason, "unprocessable"))
            (unrecorded if crash.unrecorded else crashed).append(failed)
        await self._write_somehow(crashed, self._lane.record, _tell_run_and_delivery)
        # It may well have been sent, so its delivery isn't failed, which would start a fallback.
        await self._write_somehow(unrecorded)
        return crashed + unrecorded

    async def _hold_back(self, crashes: Sequence[_Crash]) -> list[Settled]:
        why = "halted, since nearly every task fails"
        returned, kept = [], []
        for crash in crashes:
            if crash.may_have_acted and not self._is_repeatable(crash.failure.item):
                kept.append(crash)
            else:
                returned.append(self._conclude(crash, lambda reason: Down(f"{why}: {reason}")))
        await self._write_somehow(returned, self._lane.record)
        if kept:
            self._kept += kept
            self._kept_at = time.monotonic()
            self.probes.update(crash.failure.item.id for crash in kept)
            await self._transactions.run(lambda tx: lanes.pause(tx, self._lane.name, why, None))
        return returned

    def _is_repeatable(self, task: Task) -> bool:
        with suppress(Exception):
            return self._lane.policy(task) is REPEATABLE
        return False

    def _conclude(self, crash: _Crash, outcome: Callable[[str], Failed | Down]) -> Settled:
        """Without the lane's policy, which may be what crashed. These outcomes need none."""
        failure, lane = crash.failure, replace(self._lane, policy=lambda _: REPEATABLE)
        with suppress(Exception):
            return conclude(lane, failure.item, outcome(failure.reason), self._secrets())
        # Its secrets can't be found, so the error's words are left out.
        return conclude(
            lane, replace(failure.item, payload={}), outcome(failure.error.__name__), ()
        )

    async def _write_somehow(self, attempts: Sequence[Settled], *records: _Record) -> None:
        """Write each attempt with the first of the hooks that can take it, or else with none."""
        # A step's task is in no failed list: unless its run is told, it waits for ever.
        for record in (*records, signals.report_steps, None):
            write = partial(self._write, replace(self._lane, record=record))
            failed = await self._transactions.try_batch(attempts, write)
            attempts = [failure.item for failure in failed]
        for failure in failed:
            failure.log("left to its lease", lane=self._lane.name, task=failure.item.task.id)


def _unrecorded(failure: Failure[Settled]) -> _Crash:
    reason = f"its outcome could not be recorded: {failure.reason}"
    of_task = Failure(failure.item.task, failure.error, reason, failure.where)
    return _Crash(of_task, may_have_acted=True, unrecorded=failure.item)


async def _tell_run_and_delivery(tx: Tx, attempts: Sequence[Settled]) -> None:
    await signals.report_steps(tx, attempts)
    await deliveries.settle(tx, [each for each in attempts if not each.task.abandoned])


def _pauses(outcome: Outcome) -> bool:
    return isinstance(outcome, Down) and not outcome.throttled


def _proves_the_code(outcome: Outcome) -> bool:
    if isinstance(outcome, Failed):
        return outcome.cause != "expired"
    return not isinstance(outcome, (Later, Down, Unknown))
