"""The task runner: one loop for each lane, which settles attempts and claims more."""

import asyncio
import random
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import uuid4

import structlog

from recado.rules.outcomes import Done, Down, Failed, Later, Outcome, Skipped, Unknown
from recado.rules.pace import Pace
from recado.rules.queues import lane_queue
from recado.runtime import tracing
from recado.runtime.database import describe
from recado.runtime.lane_progress import LaneProgress
from recado.runtime.lanes import Lane
from recado.runtime.logs import log_crash
from recado.runtime.metrics import ATTEMPTS, Meter
from recado.runtime.settings import Settings
from recado.runtime.settling import conclude, settle
from recado.runtime.transactions import Stopping, Transactions, nap
from recado.store import lanes, limits, parcels, signals, tasks
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task

log = structlog.get_logger()

_IDLE_REST = 60.0
_PAUSED_POLL = 0.5
# How long an outcome waits for the attempts beside it, so that one transaction settles them all.
_LINGER = 0.02
# After this long another probe may go: the first may be slow for reasons of its own.
_SLOW_PROBE = 3.0
_EXPIRED_PER_PROBE = 5000
# The share of claims that look at the priorities in random order, so that none starves.
_FAIRNESS = 0.1
_ABANDONED = Unknown("the process that had claimed it stopped before it could report")


def _pauses(outcome: Outcome) -> bool:
    return isinstance(outcome, Down) and not outcome.throttled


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
        self._service = service
        self._lane = lane
        self._length = settings.task_lease
        self._transactions = transactions
        self._secrets = secrets
        self._progress = LaneProgress(lane.name, settings)
        self._pace = Pace(lane.rate)
        self._lease = str(uuid4())
        self._woken = asyncio.Event()
        self._attempts: dict[str, asyncio.Task[None]] = {}
        """By task id, from the claim until the outcome is committed."""
        self._unsettled: list[Settled] = []
        self._parcels: dict[str, dict[str, Any]] = {}
        self._probes: set[str] = set()
        self._probed_at = 0.0
        self._renewed_at = 0.0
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
        settled, self._unsettled = self._unsettled, []
        await self._transactions.run_batch(settled, self._settle, self._set_aside)
        for attempt in settled:
            del self._attempts[attempt.task.id]
            ATTEMPTS.labels(self._lane.name, type(attempt.outcome).__name__.lower()).inc()
        self._probes &= self._attempts.keys()
        self._sleep = _IDLE_REST
        if self._attempts and self._renewal_is_due():
            await self._transactions.run(self._renew)
        if claiming and len(self._attempts) < self._lane.senders:
            claimed = await self._transactions.run(self._claim)
            for priority in {task.priority for task in claimed}:
                waits = [task.waited for task in claimed if task.priority == priority]
                self._meter.observe(lane_queue(self._lane.name, priority), waits)
            for task in claimed:
                if task.id not in self._attempts:
                    self._attempts[task.id] = asyncio.create_task(self._attempt(task))
        self._progress.note(settled, len(self._attempts))

    async def _settle(self, tx: Tx, settled: Sequence[Settled]) -> None:
        # The lane's row first, as in a claim, or a probe deadlocks with what the lane's hooks lock.
        down = next((attempt for attempt in settled if _pauses(attempt.outcome)), None)
        if down and isinstance(down.outcome, Down):
            await lanes.pause(tx, self._lane.name, down.reason, down.outcome.after)
            if not self._probes:
                log.warning("lane paused", lane=self._lane.name, reason=down.reason)
        elif any(attempt.task.id in self._probes for attempt in settled):
            await lanes.resume(tx, self._lane.name)
            log.info("lane resumed", lane=self._lane.name)
        await settle(tx, self._service, self._lane, self._lease, settled)

    async def _set_aside(self, tx: Tx, attempt: Settled, reason: str) -> None:
        outcome = Failed(f"its outcome could not be recorded: {reason}", "unprocessable")
        failed = conclude(self._lane, attempt.task, outcome, self._secrets())
        # A step's task is in no failed list: unless its run is told, it waits for ever.
        bare = replace(self._lane, record=signals.report_steps)
        await settle(tx, self._service, bare, self._lease, [failed])

    def _renewal_is_due(self) -> bool:
        return time.monotonic() - self._renewed_at > self._length.total_seconds() / 4

    async def _renew(self, tx: Tx) -> None:
        self._renewed_at = time.monotonic()
        await tasks.renew(tx, list(self._attempts), self._lease, self._length)

    async def _claim(self, tx: Tx) -> list[Task]:
        name, room = self._lane.name, self._lane.senders - len(self._attempts)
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
        await self._unpack(tx, claimed)
        if self._lane.prepare and claimed:
            await self._lane.prepare(tx, claimed)
        return claimed

    async def _claim_within_rate(self, tx: Tx, room: int, priorities: Sequence[int]) -> list[Task]:
        name, rate = self._lane.name, self._pace.rate(time.monotonic())
        if rate is None:
            return await tasks.claim(tx, name, self._lease, self._length, room, priorities)
        tokens = await limits.available(tx, name, rate)
        most = min(room, int(tokens))
        claimed = await tasks.claim(tx, name, self._lease, self._length, most, priorities)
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

    async def _unpack(self, tx: Tx, claimed: Sequence[Task]) -> None:
        needed = {task.parcel for task in claimed if task.parcel}
        kept = {id_: self._parcels[id_] for id_ in needed if id_ in self._parcels}
        self._parcels = kept | await parcels.load(tx, list(needed - kept.keys()))
        for task in claimed:
            if task.parcel:
                task.payload = self._parcels[task.parcel] | task.payload

    def _start_span(self, task: Task) -> tracing.Span:
        about = {"recado.task": task.id, "cloudevents.event_id": task.event_id or ""}
        span = tracing.start(f"attempt {self._lane.name}", task.traceparent, about, kind="CLIENT")
        task.traceparent = span.traceparent
        return span

    async def _attempt(self, task: Task) -> None:
        outcome: Outcome
        span = self._start_span(task) if task.traceparent and tracing.is_on() else None
        if task.abandoned:
            outcome = _ABANDONED
        elif task.expired:
            last = f"; the last obstacle was: {task.reason}" if task.reason else ""
            outcome = Failed(f"it expired before it could be done{last}", "expired")
        else:
            try:
                outcome = await self._lane.attempt(task)
            except Stopping:
                outcome = Later("the service was stopping", timedelta(0))
            except Exception as error:
                log_crash("attempt crashed", error, lane=self._lane.name, task=task.id)
                outcome = Failed(describe(error), "unprocessable")
        if isinstance(outcome, Down) and outcome.throttled:
            slowed = self._pace.slow_down(time.monotonic())
            outcome = replace(outcome, throttled=slowed and not task.probe)
        if span:
            failed = not isinstance(outcome, Done | Skipped | Later)
            span.end(type(outcome).__name__.lower(), failed=failed)
        self._unsettled.append(conclude(self._lane, task, outcome, self._secrets()))
        if len(self._unsettled) == len(self._attempts):
            self.wake()
        elif len(self._unsettled) == 1:
            asyncio.get_running_loop().call_later(_LINGER, self.wake)
