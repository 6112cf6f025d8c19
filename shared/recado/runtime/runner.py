"""The task runner: one loop for each lane, which settles attempts and claims more."""

import asyncio
import random
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from uuid import uuid4

import structlog

from recado.rules.outcomes import Done, Down, Failed, Later, Outcome, Skipped, Unknown
from recado.rules.pace import Pace
from recado.rules.queues import lane_queue
from recado.runtime import tracing
from recado.runtime.lane_progress import LaneProgress
from recado.runtime.lanes import Lane
from recado.runtime.logs import log_crash
from recado.runtime.metrics import ATTEMPTS, Meter
from recado.runtime.preparing import Preparer
from recado.runtime.settings import Settings
from recado.runtime.settler import RETRY_KEPT_EVERY, Settler
from recado.runtime.stalls import Wait
from recado.runtime.transactions import Failure, Stopping, Transactions, nap
from recado.store import lanes, limits, ordering, tasks
from recado.store.sql import Tx
from recado.store.tasks import Task

log = structlog.get_logger()

_IDLE_REST = 60.0
_PAUSED_POLL = 0.5
# How long an outcome waits for the attempts beside it, so that one transaction settles them all.
_LINGER = 0.02
# After this long another probe may go: the first may be slow for reasons of its own.
_SLOW_PROBE = 3.0
_PARK_EVERY = 1.0
_PARKING_PASSES = 20
_EXPIRED_PER_PROBE = 5000
_AFTER_FAILED_CLAIM = 2.0
# The share of claims that look at the priorities in random order, so that none starves.
_FAIRNESS = 0.1
_ABANDONED = Unknown("the process that had claimed it stopped before it could report")


class LaneRunner:
    def __init__(
        self,
        service: str,
        lane: Lane,
        settings: Settings,
        transactions: Transactions,
        secrets: Callable[[], Collection[str]],
        meter: Meter,
    ) -> None:
        self._meter = meter
        self._lane = lane
        self._length = settings.task_lease
        self._transactions = transactions
        self._progress = LaneProgress(lane.name, settings)
        self._pace = Pace(lane.rate)
        self._lease = str(uuid4())
        self._woken = asyncio.Event()
        self._attempts: dict[str, asyncio.Task[None]] = {}
        """By task id, from the claim until the outcome is committed."""
        self._preparer = Preparer(lane)
        self._settler = Settler(service, lane, self._lease, transactions, secrets)
        self._probes = self._settler.probes
        self._cannot_claim: Wait | None = None
        self._probed_at = 0.0
        self._renewed_at = 0.0
        self._parked_at = 0.0
        self._sleep = 0.0

    def wake(self) -> None:
        self._woken.set()

    async def run(self, stopping: asyncio.Event, beat: Callable[[float], None]) -> None:
        """Run until told to stop, and then until the attempts under way are settled."""
        try:
            while self._attempts or not stopping.is_set():
                beat(0)
                self._woken.clear()
                await self.turn(claiming=not stopping.is_set())
                if self._attempts or not stopping.is_set():
                    until_renewal = self._length.total_seconds() / 4
                    rest = min(self._sleep, until_renewal) if self._attempts else self._sleep
                    beat(rest)
                    await nap(self._woken, rest)
        finally:
            for attempt in self._attempts.values():
                attempt.cancel()

    async def turn(self, *, claiming: bool = True) -> None:
        """One pass. Outcomes stay in memory through an outage, and are written before any claim."""
        settled = await self._settler.settle()
        for attempt in settled:
            self._forget(attempt.task)
            ATTEMPTS.labels(self._lane.name, type(attempt.outcome).__name__.lower()).inc()
        if not claiming:
            for task in self._settler.abandon():
                self._forget(task)
        self._drop_ended_probes()
        self._sleep = _IDLE_REST
        if self._attempts and self._renewal_is_due():
            await self._transactions.run(self._renew)
        if self._settler.is_blocked:
            self._sleep = RETRY_KEPT_EVERY
        elif claiming and self._room() > 0 and self._preparer.free_bytes() > 0:
            self._start(*await self._claim_and_prepare())
        self._progress.note(settled, len(self._attempts))

    def _forget(self, task: Task) -> None:
        del self._attempts[task.id]
        self._preparer.release(task)

    def _drop_ended_probes(self) -> None:
        self._probes -= {id_ for id_ in self._probes if id_ not in self._attempts}

    def _room(self) -> int:
        room = self._lane.senders - len(self._attempts)
        return min(room, self._preparer.most or room)

    def _start(self, claimed: Sequence[Task], unprepared: Sequence[Failure[Task]]) -> None:
        if len(claimed) == self._preparer.most:
            self._sleep = 0
        self._preparer.hold(claimed)
        for priority in {task.priority for task in claimed}:
            waits = [task.waited for task in claimed if task.priority == priority]
            self._meter.observe(lane_queue(self._lane.name, priority), waits)
        failures = {failure.item.id: failure for failure in unprepared}
        for task in claimed:
            if task.id not in self._attempts:
                attempt = self._attempt(task, failures.get(task.id))
                self._attempts[task.id] = asyncio.create_task(attempt)

    async def _claim_and_prepare(self) -> tuple[list[Task], list[Failure[Task]]]:
        """Savepoints cost round trips, so they are used only once a claim has raised."""

        async def claim(tx: Tx, *, apart: bool) -> tuple[list[Task], list[Failure[Task]]]:
            # Without the probes of a claim that was rolled back.
            self._drop_ended_probes()
            claimed = await self._claim(tx)
            if apart:
                return claimed, await self._preparer.prepare_apart(tx, claimed)
            await self._preparer.prepare(tx, claimed)
            return claimed, []

        for apart in (False, True):
            try:
                await self._park_blocked()
                found = await self._transactions.run(partial(claim, apart=apart))
            except Stopping:
                raise
            except Exception as error:
                if apart and not self._cannot_claim:
                    log_crash("claim crashed", error, lane=self._lane.name)
                    self._cannot_claim = Wait("failing", f"claims raise {type(error).__name__}")
            else:
                if self._cannot_claim:
                    self._cannot_claim.end()
                    self._cannot_claim = None
                return found
        self._sleep = _AFTER_FAILED_CLAIM
        return [], []

    async def _park_blocked(self) -> None:
        if time.monotonic() - self._parked_at < _PARK_EVERY:
            return
        self._parked_at = time.monotonic()
        for _ in range(_PARKING_PASSES):
            parked = await self._transactions.run(
                lambda tx: ordering.park_blocked(tx, self._lane.name)
            )
            if parked < ordering.BATCH / 2:
                return

    def _renewal_is_due(self) -> bool:
        return time.monotonic() - self._renewed_at > self._length.total_seconds() / 4

    async def _renew(self, tx: Tx) -> None:
        self._renewed_at = time.monotonic()
        await tasks.renew(tx, list(self._attempts), self._lease, self._length)

    async def _claim(self, tx: Tx) -> list[Task]:
        name, room = self._lane.name, self._room()
        probing = self._probes and time.monotonic() - self._probed_at < _SLOW_PROBE
        admitted = "paused" if probing else await lanes.admit(tx, name)
        priorities = list(self._lane.priorities)
        if admitted == "probe" or random.random() < _FAIRNESS:
            random.shuffle(priorities)
        if admitted == "open":
            claimed = await self._claim_within_rate(tx, room, priorities)
            if len(claimed) < room and (wait := await tasks.next_due(tx, name)) is not None:
                self._sleep = min(self._sleep, wait.total_seconds())
        else:
            self._sleep = _PAUSED_POLL
            claimed = await self._claim_probe(tx, priorities) if admitted == "probe" else []
        return claimed

    async def _claim_within_rate(self, tx: Tx, room: int, priorities: Sequence[int]) -> list[Task]:
        name, rate = self._lane.name, self._pace.rate(time.monotonic())
        free = self._preparer.free_bytes()
        claim = partial(tasks.claim, tx, name, self._lease, self._length, most_bytes=free)
        if rate is None:
            return await claim(room, priorities)
        tokens = await limits.available(tx, name, rate)
        claimed = await claim(min(room, int(tokens)), priorities)
        await limits.spend(tx, name, len(claimed))
        if (left := tokens - len(claimed)) < 1:
            self._sleep = min(self._sleep, (max(1, limits.burst(rate) / 2) - left) / rate)
        return claimed

    async def _claim_probe(self, tx: Tx, priorities: Sequence[int]) -> list[Task]:
        """One task to try the destination with, and those that expired waiting for it."""
        whose = (self._lane.name, self._lease, self._length)
        claimed = await tasks.claim_expired(tx, *whose, _EXPIRED_PER_PROBE)
        while True:
            # Those that paused the lane, and their like, may have been refused for their own sake.
            probe = await tasks.claim(tx, *whose, 1, priorities, newest_untried=True)
            probe = probe or await tasks.claim(tx, *whose, 1, priorities)
            claimed += probe
            # An abandoned task isn't attempted, so it would use up the probe and learn nothing.
            if not probe or not probe[0].abandoned:
                break
        for task in probe:
            task.probe = True
            self._probes.add(task.id)
        self._probed_at = time.monotonic()
        return claimed

    def _start_span(self, task: Task) -> tracing.Span:
        about = {"recado.task": task.id, "cloudevents.event_id": task.event_id or ""}
        span = tracing.start(f"attempt {self._lane.name}", task.traceparent, about, kind="CLIENT")
        task.traceparent = span.traceparent
        return span

    async def _attempt(self, task: Task, unprepared: Failure[Task] | None) -> None:
        span = self._start_span(task) if task.traceparent and tracing.is_on() else None
        # An attempt that raises before it first lets the loop run can't have called out.
        waited: list[bool] = []
        asyncio.get_running_loop().call_soon(waited.append, True)
        outcome = await self._outcome(task, unprepared)
        if isinstance(outcome, Down) and outcome.throttled:
            slowed = self._pace.slow_down(time.monotonic())
            outcome = replace(outcome, throttled=slowed and not task.probe)
        if isinstance(outcome, Failure):
            self._settler.add_crash(outcome, may_have_acted=bool(waited))
        else:
            self._settler.add(task, outcome)
        if span:
            word = "failed" if isinstance(outcome, Failure) else type(outcome).__name__.lower()
            span.end(word, failed=not isinstance(outcome, Done | Skipped | Later))
        if self._settler.waiting == len(self._attempts):
            self.wake()
        elif self._settler.waiting == 1:
            asyncio.get_running_loop().call_later(_LINGER, self.wake)

    async def _outcome(
        self, task: Task, unprepared: Failure[Task] | None
    ) -> Outcome | Failure[Task]:
        if task.abandoned:
            return _ABANDONED
        if task.expired:
            last = f"; the last obstacle was: {task.reason}" if task.reason else ""
            return Failed(f"it expired before it could be done{last}", "expired")
        try:
            return unprepared or await self._lane.attempt(task)
        except Stopping:
            return Later("the service was stopping", timedelta(0))
        except Exception as error:
            return Failure.of(task, error)
